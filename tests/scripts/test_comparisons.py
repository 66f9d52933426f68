"""The scripts that compare the face models' methods."""

import argparse
import itertools
import os
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
from support.faces import banded, write_faces

from tf_caps.models import get_family


@pytest.fixture(autouse=True)
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    with mock.patch.dict(os.environ):  # the scripts set defaults in it
        yield


@pytest.fixture
def options(tmp_path):
    data = str(write_faces(tmp_path / "faces", banded(20)))
    return argparse.Namespace(data=data, preset="quick", steps=2, split="test", output=tmp_path)


def cells(table):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return {row[0]: row[1:] for row in rows}


def test_editors_are_scored_beside_a_copy_and_drawn(options):
    import compare_editors

    vars(options).update(rows=["fader"], seed=0)
    table = cells(compare_editors.compare(options))
    assert table[""] == ["fader", "unedited"] and table["steps"] == ["2", ""]
    for column in (0, 1):
        each = [float(table[name][column]) for name in ("Bald", "Bangs", "=<b>")]
        assert float(table["edit_accuracy"][column]) == pytest.approx(sum(each) / 3, abs=1e-3)
    assert len(list(options.output.glob("face-*.png"))) == 3


def test_labellers_are_not_trained_twice(options, monkeypatch):
    import compare_labellers

    vars(options).update(rows=["supervised"], seeds=[0], labelled=8)
    table = compare_labellers.compare(options)
    assert cells(table)["always_absent"][2] == "0.000"
    monkeypatch.delattr(compare_labellers.timed, "start_training")
    assert compare_labellers.compare(options) == table


def test_minutes_become_steps_without_the_time_of_tracing(monkeypatch):
    from tables import timed

    clock = itertools.accumulate(itertools.chain([0, 30], itertools.repeat(0.25)))
    monkeypatch.setattr(timed, "time", argparse.Namespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(
        timed, "start_training", lambda _, config, data: (None, range(config.steps))
    )
    family = get_family("mlcr")
    assert timed._steps_in(60, family, family.presets["quick"], None) == 240


@pytest.mark.parametrize(("script", "model"), [("editors", "fae_gan"), ("labellers", "mlcr")])
def test_every_row_is_a_valid_config_of_its_own(script, model):
    rows = __import__(f"compare_{script}").ROWS
    assert len({replace(get_family(model).presets["cpu"], **row) for row in rows.values()}) == 8
