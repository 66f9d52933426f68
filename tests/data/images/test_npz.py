import numpy as np
import pytest
from support.image_files import assert_same_data, noise, pixels, splits

from tf_caps.data import limits, load_images, load_inputs
from tf_caps.data.reading import Reading
from tf_caps.errors import UsageError

X = noise(30, 5, 7)
Y = np.arange(30) % 3


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(**arrays):
        np.savez_compressed("data.npz", **arrays)
        return "data.npz"

    return save


@pytest.mark.parametrize(
    "images, labels",
    [
        (X[..., None], Y[:, None]),
        (X / 255, Y.astype(float)),
        ((X / 255).astype(np.float32), np.eye(3)[Y]),
        ((X / 255).astype(np.float16), Y.astype(str)),
        (X.astype(np.int64), Y.astype("S1")),
        (X * 1.0, Y),
        (X / 127.5 - 1, Y),
        (X.astype(np.uint16) * 257, Y),
        (X.astype(np.uint16) * 16 + 15, Y),
        (X[:, None], Y),
        (np.stack([X, X, X], 1), Y),
        (np.asfortranarray(X), Y.astype(np.uint8)),
        (np.stack([X, X, X], -1), Y),
        (np.stack([X, X, X, np.full_like(X, 255)], -1), Y),
    ],
)
def test_every_form_equals_the_clean_one(save, images, labels):
    clean = load_images(save(x_train=X, y_train=Y))
    assert_same_data(load_images(save(x_train=images, y_train=labels)), clean)


@pytest.mark.parametrize("keys", [("X_train", "Y_train"), ("x", "y"), ("images", "labels")])
def test_other_usual_keys(save, keys):
    clean = load_images(save(x_train=X, y_train=Y))
    assert_same_data(load_images(save(**{keys[0]: X, keys[1]: Y})), clean)


def test_names_lead_back_to_the_rows_and_labels(save):
    data = load_images(save(x_train=X, y_train=Y * 5))
    assert data.class_names == ("0", "5", "10")
    for split in splits(data):
        rows = [int(name.removeprefix("data.npz[")[:-1]) for name in split.names]
        np.testing.assert_array_equal(pixels(split)[..., 0], X[rows])
        np.testing.assert_array_equal(split.labels, Y[rows])


def test_given_parts_are_kept_and_share_their_classes(save):
    source = save(x_train=X, y_train=Y, x_val=X[:3], y_val=Y[:3], x_test=X[:2], y_test=[2, 7])
    data = load_images(source)
    assert [len(split) for split in splits(data)] == [30, 3, 2]
    assert data.test.names == ["data.npz:x_test[0]", "data.npz:x_test[1]"]
    assert [data.class_names[label] for label in data.test.labels] == ["2", "7"]


def test_labels_do_not_move_the_split(save):
    labelled, bare = load_images(save(x_train=X, y_train=Y)), load_images(save(arr_0=X))
    assert bare.class_names is None and bare.train.labels is None
    assert [s.names for s in splits(labelled)] == [s.names for s in splits(bare)]


def test_neighbouring_rows_are_held_out_together(save):
    test = load_images(save(x_train=noise(5000, 2, 2))).test
    rows = np.array([int(name.removeprefix("data.npz[")[:-1]) for name in test.names])
    assert (np.diff(rows) == 1).mean() > 0.95


def test_a_held_out_part_without_labels_is_said_to_have_none(save, caplog):
    data = load_images(save(x_train=X, y_train=Y, x_test=X))
    assert data.class_names == ("0", "1", "2") and data.test.labels is None
    assert "The test images of data.npz are unlabelled" in caplog.text


@pytest.mark.parametrize(
    "keys",
    [
        ("train_images", "train_labels", "test_images", "test_labels"),
        ("images", "labels", "test_images", "test_labels"),
        ("X", "labels", "testX", "testY"),
        ("arr_0", "arr_1", "arr_2", "arr_3"),
        ("arr_0", "arr_2", "arr_1", "arr_3"),
        ("digits", "kinds", "digits_test", "kinds_test"),
    ],
)
def test_arrays_are_used_whatever_their_keys_or_else_named(save, caplog, keys):
    arrays = X, Y, X[:4], Y[:4]
    clean = load_images(save(x_train=X, y_train=Y, x_test=X[:4], y_test=Y[:4]))
    named = dict(sorted(zip(keys, arrays, strict=True), key=lambda pair: pair[0]))
    assert_same_data(load_images(save(**named)), clean)
    assert not caplog.text
    load_images(save(x=X, y=Y, weights=np.ones(5), notes=np.array([{}])))
    assert "Left out the arrays weights, notes" in caplog.text


def test_npy_files_alone_and_folders_of_arrays(save, tmp_path):
    clean = load_images(save(x_train=X, y_train=Y, x_test=X[:4], y_test=Y[:4]))
    (folder := tmp_path / "kmnist").mkdir()
    np.savez(folder / "kmnist-train-imgs.npz", X)
    np.savez(folder / "kmnist-train-labels.npz", Y)
    np.save(folder / "kmnist-test-imgs.npy", X[:4])
    np.save(folder / "kmnist-test-labels.npy", Y[:4])
    assert_same_data(load_images("kmnist"), clean)
    alone = load_inputs(["kmnist/kmnist-test-imgs.npy"], (5, 7, 1))
    np.testing.assert_array_equal(pixels(alone)[..., 0], X[:4])


def test_what_can_be_read_two_ways_names_the_setting_that_decides(save, caplog):
    both = noise(30, 3, 8, 3)
    assert load_images(save(x=both)).train.image_shape == (3, 8, 3)
    assert "channel_axis=first" in caplog.text
    assert load_images("data.npz", reading=Reading(channel_axis="first")).train.image_shape == (
        8,
        3,
        3,
    )
    sixteenths = np.float32(X % 17)
    with pytest.raises(UsageError, match=r"pixel_range=\[0,16\]"):
        load_images(save(x=sixteenths))
    data = load_images("data.npz", reading=Reading(pixel_range=(0, 16)))
    assert data.pixel_range == (0, 16) and pixels(data.train).max() == 255


def test_splits_on_different_scales_are_never_blackened(save):
    clean = load_images(save(x_train=X, x_test=X))
    assert_same_data(load_images(save(x_train=X, x_test=X / 255)), clean)
    with pytest.raises(UsageError, match="one scale"):
        load_images(save(x_train=X * 1.0, x_test=X / 255))


def test_booleans_are_black_and_white(save):
    images = pixels(load_inputs([save(x_test=X > 99)], (5, 7, 1)))
    np.testing.assert_array_equal(images[..., 0], (X > 99) * 255)


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"x_train": np.array([X[0], None], object)}, "x_train in data.npz holds pickled"),
        ({"x_train": X, "y_train": Y.astype(object)}, "y_train in data.npz holds pickled"),
        ({"x_train": np.where(X == 7, np.nan, 0.5)}, "NaN"),
        ({"x_train": X % 2}, "from 0 to 1.*pixel_range"),
        ({"x_train": X / 255 - 0.5}, "pixel_range"),
        ({"x_train": X.astype(str)}, "has type"),
        ({"x_train": X.reshape(30, 35)}, r"shape \(30, 35\)"),
        ({"x_train": noise(8, 8, 3)}, r"shape \(8, 8, 3\)"),
        ({"x_train": X[:0]}, "at least one image"),
        ({"x_train": X[:2]}, "at least 3"),
        ({"x_train": X, "y_train": Y[1:]}, r"\(29,\), but there are 30"),
        ({"x_train": X, "y_train": Y / 2}, "fractions"),
        ({"x_train": X, "y_train": Y * np.nan}, "NaN"),
        ({"x_test": X}, "no training images"),
        ({"first": X, "second": X}, "Both first and second"),
        ({"a": Y, "b": Y}, "it holds a, b"),
    ],
)
def test_bad_arrays_are_explained(save, arrays, message):
    with pytest.raises(UsageError, match=message):
        load_images(save(**arrays))


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-40], lambda b: b[:200] + bytes(50) + b[250:], lambda b: b""]
)
def test_a_damaged_file_is_named(save, tmp_path, damage):
    file = tmp_path / save(x_train=X)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(UsageError, match=r"Cannot read.*data\.npz"):
        load_images("data.npz")


@pytest.mark.parametrize("limit", ["MAX_ARRAY_BYTES", "MAX_PIXELS"])
def test_limits_go_by_the_unpacked_size(save, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5000)
    with pytest.raises(UsageError, match="over the limit"):
        load_images(save(x_train=np.zeros((3, 100, 100), np.uint8)))
