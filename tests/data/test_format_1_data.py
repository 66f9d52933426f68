"""A run of the first release lists no split, so its data must be found as that release found it."""

import gzip
import struct

import numpy as np
import tifffile
from support.image_files import noise, pixels, splits, write_image

from tf_caps.data import load_images
from tf_caps.data.images import sources
from tf_caps.migrations import format_1_data


def as_then(path):
    with sources.paths_read_by(format_1_data.read_path):
        return load_images(str(path))


def test_loosely_named_splits_were_classes_and_a_tiff_was_one_image(tmp_path):
    for seed, name in enumerate(
        ["seg_train/a/1", "seg_train/b/2", "seg_train/b/3", "seg_test/a/4"]
    ):
        write_image(tmp_path / f"{name}.png", noise(6, 5, seed=seed))
    write_image(tmp_path / "seg_train/a/5.gif", noise(6, 5))
    tifffile.imwrite(tmp_path / "seg_train/a/6.tif", noise(2, 6, 5, seed=7))
    then, now = as_then(tmp_path), load_images(str(tmp_path))
    assert (then.class_names, sum(map(len, splits(then)))) == (("seg_test", "seg_train"), 5)
    assert (now.class_names, sum(map(len, splits(now)))) == (("a", "b"), 7)


def test_only_the_usual_keys_were_read_and_copies_were_held_out(tmp_path):
    images = np.concatenate([noise(10, 6, 5), noise(10, 6, 5)[:5].repeat(2, 0)])
    np.savez(tmp_path / "a.npz", x_train=images, test_images=noise(9, 6, 5))
    assert list(map(len, splits(as_then(tmp_path / "a.npz")))) == [15, 1, 4]


def test_emnist_stayed_on_its_side(tmp_path):
    images = noise(5, 4, 4)
    content = struct.pack(">4I", 0x803, *images.shape) + images.tobytes()
    (tmp_path / "emnist-digits-train-images-idx3-ubyte.gz").write_bytes(gzip.compress(content))
    (name,), found = (test := as_then(tmp_path).test).names, pixels(test)
    np.testing.assert_array_equal(found[0, ..., 0], images[int(name[-2])])
