import numpy as np
import pytest
from support.image_files import assert_same_data, noise, pixels, splits

from tf_caps.data import limits, load_images, load_inputs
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


def test_labels_for_only_one_part_are_dropped_with_a_warning(save, caplog):
    data = load_images(save(x_train=X, y_train=Y, x_test=X))
    assert data.class_names is None and data.train.labels is None
    assert "the test part of data.npz has none" in caplog.text


def test_booleans_are_black_and_white(save):
    images = pixels(load_inputs([save(x_test=X > 99)], (5, 7, 1)))
    np.testing.assert_array_equal(images[..., 0], (X > 99) * 255)


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"x_train": np.array([X[0], None], object)}, "x_train in data.npz holds pickled"),
        ({"x_train": X, "y_train": Y.astype(object)}, "y_train in data.npz holds pickled"),
        ({"x_train": np.where(X == 7, np.nan, 0.5)}, "NaN"),
        ({"x_train": X * 1.0}, "from 0 to 255. Save it as"),
        ({"x_train": X / 127.5 - 1}, "from -1 to 1"),
        ({"x_train": X.astype(np.uint16) * 257}, "from 0 to 65535"),
        ({"x_train": X % 2}, "only the integers 0 and 1"),
        ({"x_train": X.astype(str)}, "has type"),
        ({"x_train": X.reshape(30, 35)}, r"shape \(30, 35\)"),
        ({"x_train": noise(30, 3, 8, 8)}, "channels last"),
        ({"x_train": noise(8, 8, 3)}, r"shape \(8, 8, 3\)"),
        ({"x_train": X[:0]}, "at least one image"),
        ({"x_train": X[:2]}, "at least 3"),
        ({"x_train": X, "y_train": Y[1:]}, r"\(29,\), but there are 30"),
        ({"x_train": X, "y_train": Y / 2}, "fractions"),
        ({"x_train": X, "y_train": Y * np.nan}, "NaN"),
        ({"x_test": X}, "no training images"),
        ({"digits": X, "targets": Y}, "it holds digits, targets"),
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
