"""The scripts that compare the face models' methods."""

import argparse
import contextlib
import itertools

import pytest
from support.faces import banded, write_faces

from experiments import runner
from experiments.commands import compare_editors, compare_labellers
from experiments.table import Row
from tf_caps.errors import UsageError


@pytest.fixture
def options(tmp_path):
    data = str(write_faces(tmp_path / "faces", banded(20)))
    return argparse.Namespace(
        data=data, preset="quick", steps=2, minutes=1, split="test", output=tmp_path
    )


def cells(table):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return {row[0]: row[1:] for row in rows}


@pytest.mark.slow
def test_editors_are_scored_beside_a_copy_and_drawn(options):
    vars(options).update(rows=["fader"], seed=0)
    table = cells(compare_editors.compare(options))
    assert table[""] == ["fader", "unedited"] and table["steps"] == ["2", ""]
    for column in (0, 1):
        each = [float(table[name][column]) for name in ("Bald", "Bangs", "=<b>")]
        assert float(table["edit_accuracy"][column]) == pytest.approx(sum(each) / 3, abs=1e-3)
    assert len(list(options.output.glob("face-*.png"))) == 3


def test_editors_of_different_sizes_are_refused_before_any_training(options):
    vars(options).update(rows=["plain_skips", "fader"], seed=0)
    with pytest.raises(UsageError, match="different sizes"):
        compare_editors.compare(options)


def test_labellers_are_not_trained_twice(options, monkeypatch):
    vars(options).update(rows=["supervised"], seeds=[0], labelled=8, threshold=None)
    table = compare_labellers.compare(options)
    assert cells(table)["always_absent"][2] == "0.000"
    monkeypatch.delattr(runner, "prepared")
    assert compare_labellers.compare(options) == table


def test_minutes_become_steps_without_the_time_of_tracing(monkeypatch):
    clock = itertools.accumulate(itertools.chain([0, 30], itertools.repeat(0.25)))
    monkeypatch.setattr(runner, "time", argparse.Namespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(runner, "prepared", lambda record, *_: contextlib.nullcontext(record))
    monkeypatch.setattr(runner, "_steps", lambda record: range(record.config.steps))
    assert runner._steps_in(60, Row("", "quick").record("mlcr", {}), None) == 240


@pytest.mark.parametrize(
    ("script", "model", "preset"),
    [(compare_editors, "fae_gan", "redrawing"), (compare_labellers, "mlcr", "cpu")],
)
def test_every_row_is_a_valid_config_of_its_own(script, model, preset):
    rows = (Row("", preset, settings=settings) for settings in script.ROWS.values())
    assert len({row.record(model, {}).config for row in rows}) == 8
