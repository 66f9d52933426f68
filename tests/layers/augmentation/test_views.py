import keras
import numpy as np
import tensorflow as tf
from scipy.ndimage import map_coordinates

from tf_caps.layers.augmentation.views import RandomView, canvas_offsets, displace, place


def test_placing_is_padding():
    images = np.random.default_rng(0).random((2, 3, 4, 3), "float32")
    placed = place(tf.constant(images), tf.constant([[0, 2], [1, 0]]), 2)
    np.testing.assert_allclose(placed[0], np.pad(images[0], [(0, 2), (2, 0), (0, 0)]))
    np.testing.assert_allclose(placed[1], np.pad(images[1], [(1, 1), (0, 2), (0, 0)]))


def test_offset_zero_is_half_as_likely_as_each_other():
    uniform = (np.arange(2500, dtype="float32") + 0.5) / 1250 - 1
    assert np.bincount(canvas_offsets(tf.constant(uniform), 12)).tolist() == [100] + [200] * 12


def test_rotation_keeps_distances_on_a_wide_image_and_fills_its_range():
    keras.utils.set_random_seed(0)
    images = np.zeros((200, 21, 41, 1), "float32")
    images[:, 9:12, 27:30] = 1  # eight pixels right of the centre
    views = RandomView(rotation=60.0)(images).numpy()[..., 0]
    y, x = (np.sum(views * axis, (1, 2)) / views.sum((1, 2)) for axis in np.mgrid[-10:11, -20:21])
    np.testing.assert_allclose(np.hypot(x, y), 8, atol=0.1)
    angles = np.degrees(np.arctan2(y, x))
    np.testing.assert_allclose([angles.min(), angles.max()], [-60, 60], atol=3)


def test_a_light_background_gets_no_dark_corners():
    views = RandomView(rotation=40.0, zoom=0.3, shift=0.2)(tf.fill((4, 9, 9, 3), 0.9))
    np.testing.assert_allclose(views, 0.9, atol=1e-5)


def test_flip_mirrors_about_half():
    keras.utils.set_random_seed(0)
    images = np.tile(np.float32([0, 0.2, 1])[:, None], (100, 3, 1, 1))
    views = RandomView(flip=True)(images).numpy()
    mirrored = views[:, 0, 0, 0] > 0.5
    assert 35 < mirrored.sum() < 65
    np.testing.assert_allclose(views[mirrored], images[mirrored, :, ::-1], atol=1e-5)


def test_displacing_is_bilinear_and_repeats_the_border():
    random = np.random.default_rng(0)
    images = random.random((2, 5, 7, 3), "float32")
    offsets = np.float32(random.normal(0, 2, (2, 5, 7, 2)))
    moved = displace(tf.constant(images), tf.constant(offsets))
    for row, channel in np.ndindex(2, 3):
        points = np.indices((5, 7)) + np.moveaxis(offsets[row], -1, 0)
        expected = map_coordinates(images[row, ..., channel], points, order=1, mode="nearest")
        np.testing.assert_allclose(moved[row, ..., channel], expected, atol=1e-5)
