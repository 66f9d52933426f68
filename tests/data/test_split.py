import errno
import io
import tempfile

import numpy as np
import pytest
from support.image_files import noise

from tf_caps.data import ImageData, Split, index_batches, load_inputs
from tf_caps.errors import UsageError

IMAGES = noise(10, 4, 6, 3)


@pytest.fixture(params=["memory", "disk"])
def split(request, tmp_path):
    if request.param == "memory":
        return Split.from_arrays(IMAGES)
    np.savez(tmp_path / "images.npz", x_train=IMAGES)
    return load_inputs([str(tmp_path / "images.npz")], (4, 6, 3))


def test_read_gives_floats_in_the_order_asked(split):
    images = split.read([7, 0, 7])
    assert images.dtype == np.float32
    np.testing.assert_allclose(images, IMAGES[[7, 0, 7]] / 255, rtol=1e-6)
    assert split.read([]).shape == (0, 4, 6, 3)
    with pytest.raises(IndexError):
        split.read([10])


def test_gather_has_a_static_shape_and_agrees_with_read(split):
    dataset = index_batches(10, 4, seed=0).map(
        lambda step, indices: (indices, split.gather(indices)), num_parallel_calls=2
    )
    assert dataset.element_spec[1].shape == [4, 4, 6, 3]
    for indices, images in dataset.take(5):
        np.testing.assert_array_equal(images, split.read(indices))


def test_batches_keep_the_order_and_the_remainder(split):
    batches = list(split.batches(4).as_numpy_iterator())
    assert [len(batch) for batch in batches] == [4, 4, 2]
    np.testing.assert_array_equal(np.concatenate(batches), split.read(range(10)))


def test_a_subset_keeps_images_names_and_labels_together():
    whole = Split.from_arrays(IMAGES, labels=np.arange(10) * 2)
    part = whole.subset([9, 3, 5]).subset([2, 0])
    assert part.names == ["images[5]", "images[9]"]
    assert part.labels.tolist() == [10, 18]
    np.testing.assert_array_equal(part.read([0, 1]), whole.read([5, 9]))


def test_floats_without_a_channel_axis_are_kept_exactly():
    images = np.random.default_rng(0).random((3, 4, 6), np.float32)
    np.testing.assert_array_equal(Split.from_arrays(images).read([0, 1, 2]), images[..., None])


@pytest.mark.parametrize(
    "images, labels, message",
    [
        (np.zeros((4, 6)), None, "shape"),
        (IMAGES * 1.0, None, r"\[0, 1\]"),
        (np.full((1, 4, 6), np.nan), None, "NaN"),
        (IMAGES, [1, 2], "10 images"),
    ],
)
def test_bad_arrays_are_refused(images, labels, message):
    with pytest.raises(UsageError, match=message):
        Split.from_arrays(images, labels)


def test_splits_are_found_by_name():
    parts = [Split.from_arrays(IMAGES) for _ in range(3)]
    data = ImageData("noise", *parts, class_names=None)
    assert [data.split(name) for name in ("train", "validation", "test")] == parts
    with pytest.raises(UsageError, match="validation"):
        data.split("name")


def test_a_full_disk_says_how_to_use_another(tmp_path, monkeypatch):
    class FullDisk(io.BytesIO):
        def write(self, content):
            raise OSError(errno.ENOSPC, "No space left on device")

    np.savez(tmp_path / "images.npz", x_train=IMAGES)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: FullDisk())
    with pytest.raises(UsageError, match=r"No space left.*TMPDIR"):
        load_inputs([str(tmp_path / "images.npz")], (4, 6, 3))
