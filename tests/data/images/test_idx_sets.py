import gzip
import struct

import numpy as np
import pytest
from support.image_files import noise, pixels

from tf_caps.data import load_images, load_inputs
from tf_caps.errors import UsageError

X, Y = noise(12, 5, 5), np.arange(12, dtype=np.uint8) % 3


def idx(array, kind=8):
    return struct.pack(f">HBB{array.ndim}I", 0, kind, array.ndim, *array.shape) + array.tobytes()


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)


@pytest.mark.parametrize(
    "files",
    [
        {"train-images-idx3-ubyte": idx(X), "train-labels-idx1-ubyte": idx(Y)},
        {
            "emnist-letters-train-images-idx3-ubyte.gz": idx(X.swapaxes(1, 2)),
            "emnist-letters-train-labels-idx1-ubyte.gz": idx(Y),
        },
        {
            "qmnist-train-images-idx3-ubyte": idx(X),
            "qmnist-train-labels-idx2-int": idx(np.column_stack([Y, Y + 300.0]).astype(">i4"), 12),
        },
    ],
    ids=["torchvision", "EMNIST", "QMNIST"],
)
def test_relatives_of_mnist_in_a_wrapper(tmp_path, files):
    write(tmp_path / "MNIST" / "raw", files)
    train = load_images(str(tmp_path)).train
    rows = [int(name.rpartition("[")[2][:-1]) for name in train.names]
    np.testing.assert_array_equal(pixels(train)[..., 0], X[rows])
    np.testing.assert_array_equal(train.labels, Y[rows])


def test_a_file_chooses_among_several_sets(tmp_path):
    write(tmp_path, {"a-train-images-idx3-ubyte": idx(X), "b-train-images-idx3-ubyte": idx(X[:7])})
    with pytest.raises(UsageError, match="several data sets"):
        load_images(str(tmp_path))
    assert len(load_inputs([str(tmp_path / "b-train-images-idx3-ubyte")], (5, 5, 1))) == 7


@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_header_is_refused_or_harmless(tmp_path, seed):
    random, content = np.random.default_rng(seed), bytearray(idx(X))
    content[random.integers(16)] = random.choice([0, 1, 3, 5, 8, 12, 255])
    end = random.choice([len(content), random.integers(len(content))])
    write(tmp_path, {"train-images-idx3-ubyte": bytes(content[:end])})
    if content[:end] == idx(X):
        np.testing.assert_array_equal(pixels(load_inputs([str(tmp_path)], (5, 5, 1)))[..., 0], X)
    else:
        with pytest.raises(UsageError):
            load_images(str(tmp_path))
