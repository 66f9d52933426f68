import numpy as np
import pytest

from tf_caps.data import load_faces
from tf_caps.data.faces import toy_faces
from tf_caps.data.split import SPLIT_NAMES

NAMES = toy_faces.ATTRIBUTES
EXCLUSIVE = [
    [NAMES.index(name) for name in group]
    for group in (("Bald", "Bangs"), ("Black_Hair", "Blond_Hair", "Brown_Hair"))
]


@pytest.fixture(scope="module")
def data():
    return load_faces("toy-faces", 32)


def flipped(labels, column):
    result = labels.copy()
    for group in EXCLUSIVE:
        if column in group:
            result[group] = 0
    result[column] = 1 - labels[column]
    return result


def test_every_split_shows_each_attribute_both_ways(data):
    assert data.synthetic and len(data.label_names) == 13
    for name, count in zip(SPLIT_NAMES, (4000, 250, 500), strict=True):
        faces = data.split(name)
        assert faces.labels.shape == (count, 13) and faces.images.image_shape == (32, 32, 3)
        assert np.all(np.abs(faces.labels.mean(axis=0) - 0.5) <= 0.35)
        assert all(faces.labels[:, group].sum(axis=1).max() == 1 for group in EXCLUSIVE)


def test_no_face_occurs_twice(data):
    splits = [data.split(name).images for name in SPLIT_NAMES]
    seen = {face.tobytes() for split in splits for face in split.read(np.arange(len(split)))}
    assert len(seen) == 4750


@pytest.mark.parametrize("column", range(13), ids=NAMES)
def test_every_flip_is_plain_at_32_pixels(data, column):
    traits = np.random.default_rng(0).random((30, 12))
    for labels, own in zip(data.test.labels[:30], traits, strict=True):
        before = toy_faces.draw(labels, own, 32).astype(int)
        after = toy_faces.draw(flipped(labels, column), own, 32)
        assert (np.abs(after - before).max(axis=-1) > 40).sum() >= 8


def test_the_pixels_follow_their_own_row_of_labels(data):
    nose = data.test.images.read(np.arange(500))[:, 18:21, 14:18, 2].max(axis=(1, 2))
    np.testing.assert_array_equal(nose > 0.66, data.test.labels[:, NAMES.index("Pale_Skin")])
