"""The runner behind the manual's tables measures what train.py would."""

import json

import numpy as np
import pytest
from support.runs import write_images

import tf_caps
from experiments import fingerprint
from experiments.commands.measure_pictures import frame_errors
from experiments.commands.reproduce import TABLES
from experiments.conditions import Imbalance, Jitter, OnCanvas, unseen_views
from experiments.photographs import MAKERS
from experiments.runner import Runner
from experiments.table import Row, Table
from scripts.package_run import cluster_order
from tf_caps.data import ImageData, Split, load_images
from tf_caps.data.images.figures import as_batch
from tf_caps.figure import Framing
from tf_caps.training import train


@pytest.fixture
def table(images):
    return Table("toy", ["error"], [Row("tiny", "quick", "flag", {"seed": 3})])


def test_a_row_scores_what_training_does(table, images, tmp_path):
    text = Runner(tmp_path / "rows", {"flag": str(images)}).table(table)
    expected = train("toy", {"data": images, "seed": 3}, run_dir=tmp_path / "run").metrics
    (kept,) = (tmp_path / "rows").glob("*.json")
    assert expected.items() <= json.loads(kept.read_text()).items()
    assert text.endswith(f"| tiny | {expected['error']:.4f} |")


def test_a_row_is_kept_until_its_code_data_or_length_changes(table, tmp_path, monkeypatch):
    data, code = write_images(tmp_path / "data.npz"), tmp_path / "code"
    monkeypatch.setattr(fingerprint, "_CODE", (*fingerprint._CODE, code))
    code.mkdir()

    def rows_after(steps=1):
        Runner(tmp_path / "rows", {"flag": str(data)}, steps).table(table)
        return len(list(tmp_path.glob("rows/*.json")))

    assert rows_after() == rows_after() == 1
    (code / "new.py").write_text("pass")
    assert rows_after() == 2
    write_images(data, seed=1)
    assert (rows_after(), rows_after(steps=2)) == (3, 4)


def test_every_row_is_a_valid_config_of_its_own():
    for table in TABLES.values():
        rows = {(row.record(table.model, {}), row.condition) for row in table.rows}
        assert len(rows) == len(table.rows)


def test_jitter_moves_points_by_its_deviation():
    clean, moved = (Jitter(deviation)(None, None).test for deviation in (0, 0.03))
    assert (moved.points - clean.points)[clean.presence > 0].std() == pytest.approx(0.03, rel=0.02)


def test_imbalance_has_the_ratio_asked_for():
    images = Split.from_arrays(np.zeros((30_000, 2, 2)), np.arange(30_000) % 3)
    thinned = Imbalance(9)(ImageData("flat", images, images, images, ("a", "b", "c")), None)
    np.testing.assert_allclose(np.bincount(thinned.test.labels), [10_000, 3333, 1111], rtol=0.08)


def test_images_land_whole_and_anywhere_on_the_canvas_with_their_labels(tmp_path):
    dots = np.zeros((300, 5, 5), "uint8")
    dots[:, 0, 0] = 255 - np.arange(300) % 3
    np.savez(tmp_path / "dots.npz", x_train=dots, y_train=np.arange(300) % 3)
    row = Row("", "paper", str(tmp_path / "dots.npz"))
    placed = OnCanvas(2)(None, row.record("scae", {}).config).train
    images = placed.read(np.arange(len(placed)))[..., 0]
    np.testing.assert_array_equal(images.any(0), np.pad(np.ones((3, 3)), (0, 4)))
    np.testing.assert_allclose(255 * images.sum((1, 2)), 255 - placed.labels, atol=0.01)


def test_unseen_views_turn_further_than_training_does():
    bars = np.zeros((20, 21, 21))
    bars[:, 10, 2:19] = 1
    for view in unseen_views(Split.from_arrays(bars)).read(np.arange(20)):
        y, x = np.indices((33, 33)).reshape(2, -1)
        (xx, xy), (_, yy) = np.cov(x, y, aweights=view.ravel())
        assert 19 < abs(np.degrees(np.arctan2(2 * xy, xx - yy) / 2)) < 31


@pytest.mark.slow
def test_made_pictures_hold_the_digit_and_a_frame_that_ignores_them_fails():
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


@pytest.mark.slow
def test_a_new_shipped_model_takes_the_numbers_of_the_old():
    old, new = tf_caps.load("scae-mnist"), tf_caps.load("scae-mnist")
    new.cluster_centers.assign(np.roll(old.cluster_centers, 3, 0))
    order = cluster_order(old, new, load_images("mnist-5k").validation)
    np.testing.assert_array_equal(new.cluster_centers.numpy()[order], old.cluster_centers)
