import gzip
import struct

import numpy as np
import pytest
from support.image_files import assert_same_data, noise, pixels, splits

from tf_caps.data import load_images, load_inputs
from tf_caps.errors import UsageError

ARRAYS = {
    "train-images-idx3-ubyte": noise(24, 5, 7),
    "train-labels-idx1-ubyte": np.arange(24, dtype=np.uint8) % 3,
    "t10k-images-idx3-ubyte": noise(6, 5, 7, seed=1),
    "t10k-labels-idx1-ubyte": np.arange(6, dtype=np.uint8) % 3,
}


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


def write_idx(folder, arrays=ARRAYS, separator="-", suffix=""):
    folder.mkdir(exist_ok=True)
    for name, array in arrays.items():
        content = gzip.compress(idx(array)) if suffix else idx(array)
        (folder / (name.replace("-idx", f"{separator}idx") + suffix)).write_bytes(content)
    return str(folder)


def test_mnist_5k_holds_out_100_of_each_digit():
    data = load_images("mnist-5k")
    assert [len(split) for split in splits(data)] == [3667, 333, 1000]
    assert data.train.image_shape == (28, 28, 1)
    assert data.class_names == tuple("0123456789")
    assert np.bincount(data.test.labels).tolist() == [100] * 10
    ink = [pixels(data.test)[data.test.labels == digit].mean() for digit in range(10)]
    assert np.argmin(ink) == 1 and np.argmax(ink) == 0


@pytest.mark.parametrize("separator", ["-", "."])
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_every_spelling_equals_the_same_arrays_in_an_npz(tmp_path, separator, suffix):
    keys = ["x_train", "y_train", "x_test", "y_test"]
    np.savez(tmp_path / "clean.npz", **dict(zip(keys, ARRAYS.values(), strict=True)))
    folder = write_idx(tmp_path / "idx", ARRAYS, separator, suffix)
    (tmp_path / "idx" / "._train-images-idx3-ubyte").write_bytes(b"macOS")
    data = load_images(folder)
    assert_same_data(data, load_images(str(tmp_path / "clean.npz")))
    np.testing.assert_array_equal(pixels(data.test)[..., 0], ARRAYS["t10k-images-idx3-ubyte"])


def test_packed_and_unpacked_files_side_by_side_count_once(tmp_path):
    write_idx(tmp_path, suffix=".gz")
    assert len(load_inputs([write_idx(tmp_path)], (5, 7, 1))) == 30


def test_labels_are_optional(tmp_path):
    data = load_images(write_idx(tmp_path, {"train-images-idx3-ubyte": noise(24, 5, 7)}))
    assert data.class_names is None and len(data.test) == 4


def test_a_file_of_mnists_length_validates_on_its_last_5000_rows(tmp_path):
    images = noise(60_000, 2, 2)
    arrays = {"train-images-idx3-ubyte": images, "t10k-images-idx3-ubyte": noise(5, 2, 2)}
    validation = load_images(write_idx(tmp_path, arrays)).validation
    np.testing.assert_array_equal(pixels(validation)[..., 0], images[55_000:])


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("length", [0, 9, -3])
def test_a_file_cut_short_is_named(tmp_path, suffix, length):
    write_idx(tmp_path, suffix=suffix)
    file = tmp_path / f"t10k-images-idx3-ubyte{suffix}"
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(UsageError, match=r"t10k-images.* is cut short"):
        load_images(str(tmp_path))


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("train-labels-idx1-ubyte", idx(noise(23)), r"24 images.*23 labels"),
        ("train-labels-idx1-ubyte", idx(noise(24)) + b"more", "does not fit the shape"),
        ("train-images-idx3-ubyte", b"<html>Not found, sorry</html>", "idx3 file"),
        ("train-images-idx3-ubyte", struct.pack(">4I", 0x803, 10**9, 28, 28), "limit of 2 GiB"),
        ("emnist-train-labels-idx1-ubyte", idx(noise(24)), "several data sets"),
    ],
    ids=["counts differ", "too long", "not IDX", "too large", "two sets"],
)
def test_bad_files_are_explained(tmp_path, name, content, message):
    write_idx(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        load_images(str(tmp_path))


def test_labels_without_their_images_are_an_error(tmp_path):
    write_idx(tmp_path)
    (tmp_path / "t10k-images-idx3-ubyte").unlink()
    with pytest.raises(UsageError, match=r"t10k-labels.*no file of images"):
        load_images(str(tmp_path))


@pytest.mark.real_data
def test_real_mnist(real_data):
    data = load_images(str(real_data / "mnist"))
    assert [len(split) for split in splits(data)] == [55_000, 5000, 10_000]
    assert data.train.labels[:5].tolist() == [5, 0, 4, 1, 9]
    assert data.test.labels[:5].tolist() == [7, 2, 1, 0, 4]
