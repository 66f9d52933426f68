import numpy as np
import pytest
from scipy.spatial.distance import pdist

from tf_caps.data.constellations import draw_constellations, load_points, read_points
from tf_caps.errors import UsageError

POINTS = np.arange(24.0).reshape(4, 3, 2)
SQUARE, TRIANGLE = [1, 1, 1, 1, 2**0.5, 2**0.5], [1, 1.25**0.5, 1.25**0.5]


@pytest.mark.parametrize(("label", "ratios"), [(0, SQUARE), (1, SQUARE), (2, TRIANGLE)])
def test_each_shape_is_whole_rigid_and_present_half_the_time(label, ratios):
    scenes = draw_constellations(1000, np.random.default_rng(0))
    corners = scenes.points[scenes.labels == label].reshape(1000, -1, 2)
    lengths = np.sort([pdist(shape) for shape in corners])
    np.testing.assert_allclose(lengths / lengths[:, :1], np.tile(ratios, (1000, 1)), atol=1e-4)
    sides = lengths[:, 0] * 39 / 2  # in the units of the paper
    np.testing.assert_allclose([sides.min(), sides.max()], [2, 8], atol=0.05)
    presence = scenes.presence[scenes.labels == label].reshape(1000, -1)
    assert (presence == presence[:, :1]).all()
    assert presence.mean() == pytest.approx(0.5, abs=0.05)


def test_the_order_of_points_says_nothing_and_scenes_fill_the_frame():
    scenes = draw_constellations(4000, np.random.default_rng(0))
    np.testing.assert_allclose((scenes.labels == 2).mean(0), 3 / 11, atol=0.03)
    np.testing.assert_allclose([scenes.points.min(), scenes.points.max()], [-1, 1], atol=0.1)


def test_synthetic_splits_are_fixed_and_training_sees_neither_them_nor_labels():
    data = load_points("constellations")
    np.testing.assert_array_equal(data.test.points, load_points("constellations").test.points)
    train = data.sample(10_000, np.random.default_rng([0, 0]))
    assert train.labels is None
    rows = np.concatenate([train.points, data.validation.points, data.test.points])
    assert len(np.unique(rows.reshape(30_000, -1), axis=0)) == 30_000


def test_a_file_is_divided_without_loss_and_sampled_from_its_training_part(tmp_path):
    points = np.arange(600).reshape(100, 3, 2)
    np.savez(tmp_path / "own.npz", points=points, labels=np.zeros((100, 3)))
    data = load_points(str(tmp_path / "own.npz"))
    firsts = [split.points[:, 0, 0] for split in (data.train, data.validation, data.test)]
    assert list(map(len, firsts)) == [74, 6, 20]
    assert sorted(np.concatenate(firsts)) == list(points[:, 0, 0])
    batch = data.sample(2000, np.random.default_rng(0))
    assert batch.labels is None
    assert set(batch.points[:, 0, 0]) == set(firsts[0])


def test_padding_may_be_nan(tmp_path):
    presence = np.tile([True, True, False], (4, 1))
    points = np.where(presence[..., None], POINTS, np.nan)
    np.savez(tmp_path / "own.npz", points=points, presence=presence)
    scenes = read_points(str(tmp_path / "own.npz"))
    np.testing.assert_array_equal(scenes.points, POINTS * presence[..., None])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x_train": POINTS}, "no array called points"),
        ({"points": POINTS[0]}, r"Reshape it to \[n,P,2\]"),
        ({"points": np.zeros((4, 65, 2))}, "from 2 to 64"),
        ({"points": POINTS.astype(str)}, "as numbers"),
        ({"points": POINTS.astype(object)}, "pickled objects"),
        ({"points": POINTS + np.nan}, "points in .* NaN"),
        ({"points": POINTS, "labels": np.full((4, 3), np.nan)}, "labels in .* NaN"),
        ({"points": POINTS, "labels": np.zeros(4)}, "one value for each point"),
        ({"points": POINTS, "presence": np.full((4, 3), 0.5)}, "other values than 0 and 1"),
        ({"points": POINTS, "presence": np.zeros((4, 3))}, "at least 3"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "own.npz", **arrays)
    with pytest.raises(UsageError, match=message):
        load_points(str(tmp_path / "own.npz"))


def test_other_sources_are_refused(tmp_path):
    with pytest.raises(UsageError, match="reads scenes of points"):
        load_points("mnist-5k")
    (tmp_path / "photo.png").write_bytes(b"no archive")
    with pytest.raises(UsageError, match="Cannot read"):
        load_points(str(tmp_path / "photo.png"))
