"""Small images, and the files in which users keep them."""

import numpy as np
from PIL import Image


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def write_image(path, picture, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path, **options)
    return str(path)


def pixels(split):
    """All images of a split as uint8 [n,H,W,C]."""
    return np.rint(split.read(np.arange(len(split))) * 255).astype(np.uint8)


def splits(data):
    return data.train, data.validation, data.test


def assert_same_data(actual, expected):
    assert actual.class_names == expected.class_names
    for one, other in zip(splits(actual), splits(expected), strict=True):
        np.testing.assert_array_equal(pixels(one), pixels(other), strict=True)
        np.testing.assert_array_equal(one.labels, other.labels)
