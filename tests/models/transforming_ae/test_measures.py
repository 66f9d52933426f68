"""Each measure, on capsules whose answer is known."""

import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage
from support.transforming import random_images, random_model

from tf_caps.data import Split
from tf_caps.models.transforming_ae import evaluation, turning
from tf_caps.models.transforming_ae.capsules import Reading
from tf_caps.models.transforming_ae.equivariance import measure_equivariance
from tf_caps.models.transforming_ae.pairs import held_out_pairs


def test_the_errors_are_summed_over_an_image_and_averaged_over_all():
    model = random_model()
    train = Split.from_arrays(np.full((5, 7, 9), 0.25))
    held_out = Split.from_arrays(random_images(model, 1100))
    batches = [pairs | model(pairs) for pairs in held_out_pairs(model.variant, held_out)]
    inputs, targets, outputs = (
        np.concatenate([each[key] for each in batches]) for key in ("images", "targets", "output")
    )
    answers = {"squared": outputs, "black": 0, "mean_target": 0.25, "copied_input": inputs}
    expected = {f"{k}_error": np.sum((v - targets) ** 2) / 1100 for k, v in answers.items()}
    assert evaluation.errors(model, train, held_out) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("variant", ["translation", "rotation"])
def test_only_a_pose_that_follows_the_input_has_slope_and_gain_one(variant, monkeypatch):
    model, rng = random_model(variant, image_shape=(25, 25, 1)), np.random.default_rng(0)
    rows, columns = np.mgrid[-12:13, -12:13]
    x, y = rng.uniform(-4, 4, (2, 200, 1, 1))
    spots = np.float32(np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 3))[..., None]
    fixed = rng.normal(0, 3, (200, 2))

    def recognize(images):
        places = np.array([ndimage.center_of_mass(each[..., 0])[::-1] for each in images.numpy()])
        poses = tf.constant([places - 12, fixed, rng.normal(0, 3, (200, 2))], tf.float32)
        return Reading(tf.ones((3, 200, 1)), poses, tf.zeros_like(poses))

    monkeypatch.setattr(model.capsules, "recognize", recognize)
    found = measure_equivariance(model, tf.constant(spots))
    follows, ignores, noise = zip(found.slopes, found.gains, strict=True)
    assert follows == pytest.approx((1, 1), abs=0.01)
    assert ignores == pytest.approx((1, 0), abs=0.07)
    assert noise[0] == pytest.approx(0, abs=0.1)


def test_the_turning_share_tells_turning_from_still_and_from_turning_backwards():
    rng, angles = np.random.default_rng(0), np.arange(-180, 180, 30)
    pattern = ndimage.gaussian_filter(rng.normal(size=(21, 25)), 1.5)
    forwards, backwards = (
        [ndimage.rotate(pattern, sign * angle, reshape=False) for angle in angles]
        for sign in (1, -1)
    )
    still = pattern * rng.uniform(0.9, 1.1, (12, 1, 1))
    noise = rng.normal(size=still.shape)
    fixed, turned = turning.variances(
        np.array([forwards, still, backwards, noise])[..., None], angles
    )
    shares = fixed / (fixed + turned)
    assert shares[[0, 1, 3]] == pytest.approx([1, 0, 0.5], abs=0.03)
    assert shares[2] < 0.7


def test_a_point_is_on_ink_within_one_pixel_of_it():
    images = np.zeros((1, 7, 9, 1))
    images[0, 1, 8] = 1
    points = np.array([[(4, -2), (3, -1), (2, -2), (-2, 4), (40, -2), (np.inf, np.nan)]])
    assert evaluation.on_ink(images, points).tolist() == [[True, True] + [False] * 4]
