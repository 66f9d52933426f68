"""The script behind the manual's tables measures what train.py would."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.runs import TINY_SCAE, write_images

import tf_caps
from tf_caps.data import ImageData, Split, load_images
from tf_caps.data.figures import as_batch
from tf_caps.figure import Framing
from tf_caps.models import get_family
from tf_caps.training import train


@pytest.fixture(autouse=True)
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")


def test_a_row_scores_what_training_does_and_is_kept(tmp_path):
    from tables.measure import Row, Table, measure_table

    data = str(write_images(tmp_path / "images.npz"))
    table = Table(["log_likelihood"], [Row("tiny", "quick", "mnist", TINY_SCAE)])
    text = measure_table(table, {"mnist": data}, tmp_path / "rows")
    expected = train("scae", TINY_SCAE | {"data": data}, run_dir=tmp_path / "run").metrics
    (kept,) = (tmp_path / "rows").iterdir()
    assert expected.items() <= json.loads(kept.read_text()).items()
    assert text.endswith(f"| tiny | {expected['log_likelihood']:.4f} |")


def test_every_row_is_a_valid_config_of_its_own():
    from tables.scae import TABLES

    for table in TABLES.values():
        rows = {
            (
                replace(get_family("scae").presets[row.preset], **row.settings),
                row.data,
                row.imbalance,
            )
            for row in table.rows
        }
        assert len(rows) == len(table.rows)


def test_imbalance_has_the_ratio_asked_for():
    from tables.conditions import imbalanced

    images = Split.from_arrays(np.zeros((30_000, 2, 2)), np.arange(30_000) % 3)
    thinned = imbalanced(ImageData("flat", images, images, images, ("a", "b", "c")), 9)
    np.testing.assert_allclose(np.bincount(thinned.test.labels), [10_000, 3333, 1111], rtol=0.08)


def test_unseen_views_turn_further_than_training_does():
    from tables.conditions import unseen_views

    bars = np.zeros((20, 21, 21))
    bars[:, 10, 2:19] = 1
    for view in unseen_views(Split.from_arrays(bars)).read(np.arange(20)):
        y, x = np.indices((33, 33)).reshape(2, -1)
        (xx, xy), (_, yy) = np.cov(x, y, aweights=view.ravel())
        assert 19 < abs(np.degrees(np.arctan2(2 * xy, xx - yy) / 2)) < 31


def test_made_pictures_hold_the_digit_and_a_frame_that_ignores_them_fails():
    from measure_pictures import frame_errors
    from tables.photographs import MAKERS

    digits = load_images("mnist-5k").validation.subset([0, 100, 200, 300])
    model, random = tf_caps.load("scae-mnist"), np.random.default_rng(0)
    for digit in digits.read([0, 1]):
        pictures = [as_batch(make(digit[..., 0], random)) for make in MAKERS.values()]
        assert {int(model(each / 255)["cluster"][0]) for each in pictures} == {
            int(model(digit[None])["cluster"][0])
        }

    class Fixed(Framing):
        def isolate(self, pictures):
            return super().isolate(np.zeros_like(pictures))

    for framing, share in ((Framing, "1.000"), (Fixed, "0.000")):
        assert [row[2] for row in frame_errors(framing((28, 28, 1)), digits)] == [share] * 2


def test_a_new_shipped_model_takes_the_numbers_of_the_old():
    from package_run import cluster_order

    old, new = tf_caps.load("scae-mnist"), tf_caps.load("scae-mnist")
    new.cluster_centers.assign(np.roll(old.cluster_centers, 3, 0))
    order = cluster_order(old, new, load_images("mnist-5k").validation)
    np.testing.assert_array_equal(new.cluster_centers.numpy()[order], old.cluster_centers)
