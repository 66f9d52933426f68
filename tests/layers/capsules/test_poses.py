import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from tf_caps.layers.capsules.poses import compose, pose_from_raw


def matrix(raw, similarity):
    angle = 2 * np.pi * raw[2]
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    scales = expit(raw[:2]) + 0.01
    shear = np.array([[1, np.tanh(5 * raw[3])], [0, 1]])
    whole = np.eye(3)
    whole[:2, :2] = scales[0] * rotation if similarity else shear @ np.diag(scales) @ rotation
    whole[:2, 2] = np.tanh(5 * raw[4:])
    return whole


@pytest.mark.parametrize("similarity", [False, True])
def test_poses_and_their_products_match_matrices(similarity):
    for raws in np.random.default_rng(0).normal(0, 0.4, (5, 2, 6)):
        outer, inner = (pose_from_raw(tf.unstack(raw), similarity) for raw in raws)
        first, second = (matrix(raw, similarity) for raw in raws)
        np.testing.assert_allclose(outer.vector(), first[:2].ravel(), atol=1e-7)
        np.testing.assert_allclose(
            compose(outer, inner).vector(), (first @ second)[:2].ravel(), atol=1e-7
        )
