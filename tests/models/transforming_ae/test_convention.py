"""Images and poses move the same way, and that way is NumPy's, SciPy's and Pillow's."""

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from scipy import ndimage
from support.transforming import VARIANTS, tiny_config

from tf_caps.data import Split
from tf_caps.data.batching import untuned
from tf_caps.models.transforming_ae import geometry
from tf_caps.models.transforming_ae.pairs import FreshPairs, held_out_pairs, make_pairs
from tf_caps.models.transforming_ae.variants import turns, variant_of

IMAGE = np.random.default_rng(0).random((1, 7, 9, 3), np.float32)


@pytest.mark.parametrize(("dx", "dy"), [(2, 0), (0, -3), (-8, 6), (31, -20), (0.25, -1.5)])
def test_a_shift_moves_columns_by_dx_and_rows_by_dy_and_wraps(dx, dy):
    expected = ndimage.shift(IMAGE[0], (dy, dx, 0), order=1, mode="grid-wrap")
    shifts = tf.constant([[dx, dy]], tf.float32)
    np.testing.assert_allclose(geometry.roll(IMAGE, shifts)[0], expected, atol=1e-6)


@pytest.mark.parametrize("angle", [0.0, 30.0, -110.0, 180.0])
def test_an_angle_turns_as_in_scipy(angle):
    expected = ndimage.rotate(IMAGE[0], angle, reshape=False, order=1, mode="grid-constant")
    turned = geometry.warp(IMAGE, turns(tf.constant([angle])))
    np.testing.assert_allclose(turned[0], expected, atol=1e-5)


def test_a_quarter_turn_is_pillows():
    square = IMAGE[:, :, :7, :1]
    expected = Image.fromarray(square[0, ..., 0]).rotate(90)
    turned = geometry.warp(square, turns(tf.constant([90.0])))
    np.testing.assert_allclose(turned[0, ..., 0], expected, atol=1e-5)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_pose_on_a_spot_stays_on_it(name):
    variant, (x, y) = variant_of(tiny_config(name, image_shape=(35, 41, 1))), (4.0, -2.0)
    rows, columns = np.mgrid[-17:18, -20:21]
    spots = np.float32(np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 4))[None, ..., None]
    pairs = make_pairs(variant, tf.repeat(spots, 20, 0), tf.constant([0, 0]))
    found = [ndimage.center_of_mass(each[..., 0])[::-1] for each in pairs["targets"].numpy()]

    pose = [3, 1, 2 * x, -1, 2, 2 * y, 0.5, 0.2, 2] if name == "affine" else [x, y]
    moved = variant.move(tf.constant([[pose] * 20]), tf.zeros((1, 20, 2)), pairs["transforms"])
    points = variant.points(moved.numpy())[0]
    np.testing.assert_allclose(points + np.array([20, 17]), found, atol=0.06)
    assert points.std(0).min() > 1


def test_shifts_take_every_whole_value_in_their_range():
    shifts = variant_of(tiny_config()).draw(3000, (0, 0)).numpy()
    assert set(map(tuple, shifts)) == {(x, y) for x in range(-5, 6) for y in range(-5, 6)}


def test_moved_inputs_are_what_the_target_is_made_from():
    variant = variant_of(tiny_config(input_shift=2, input_angle=40.0))
    pairs = make_pairs(variant, tf.repeat(IMAGE, 6, 0), tf.constant([0, 0]))
    assert len(np.unique(pairs["images"], axis=0)) == 6
    for image, (dx, dy), target in zip(*map(np.asarray, pairs.values()), strict=True):
        np.testing.assert_array_equal(np.roll(image, (int(dy), int(dx)), (0, 1)), target)


def test_training_draws_afresh_each_step_and_resumes_exactly():
    curriculum = FreshPairs(variant_of(tiny_config("rotation")), Split.from_arrays(IMAGE))
    whole, resumed = (
        [batch["transforms"] for batch in untuned(curriculum.batches(start).take(3 - start))]
        for start in (0, 2)
    )
    assert len(np.unique(whole)) == 3 * 8
    np.testing.assert_array_equal(whole[2], resumed[0])


def test_held_out_transformations_do_not_depend_on_the_seed():
    one, other = (
        next(held_out_pairs(variant_of(tiny_config("affine", seed=seed)), Split.from_arrays(IMAGE)))
        for seed in (0, 1)
    )
    np.testing.assert_array_equal(one["transforms"], other["transforms"])
