import keras
import numpy as np
import pytest

from tf_caps.layers import ObjectDecoder
from tf_caps.layers.capsules.dense import CapsuleDense

CODES = np.random.default_rng(0).normal(size=(3, 2, 5)).astype("float32")


@pytest.mark.parametrize("sources", [1, 2, 4])
def test_capsule_dense_is_a_loop_over_capsules(sources):
    inputs = np.random.default_rng(0).normal(size=(sources, 3, 5)).astype("float32")
    layer = CapsuleDense(4, 2)
    outputs = layer(inputs)
    for capsule in range(4):
        expected = inputs[capsule * sources // 4] @ layer.kernel.numpy()[capsule]
        np.testing.assert_allclose(outputs[capsule], expected, atol=1e-5)


def test_a_decoder_with_zero_weights_by_hand():
    decoder = ObjectDecoder(4, 3)
    decoder(CODES)
    decoder.set_weights([np.zeros(weight.shape) for weight in decoder.weights])
    outputs = decoder(CODES)
    vote = [0.51**2, 0, 0, 0, 0.51**2, 0]
    np.testing.assert_allclose(outputs["votes"], np.broadcast_to(vote, (3, 4, 3, 6)), atol=1e-6)
    np.testing.assert_allclose(outputs["scales"], np.log1p(np.exp(0.5)) + 0.01, rtol=1e-6)
    np.testing.assert_allclose(outputs["vote_presence"], 0.25)
    np.testing.assert_array_equal(outputs["deformation"], 0)


@pytest.mark.parametrize("deformations", [False, True])
def test_parts_are_rigid_within_an_object_only_without_deformations(deformations):
    keras.utils.set_random_seed(0)
    decoder = ObjectDecoder(4, 3, deformations=deformations)
    votes = decoder(CODES)["votes"].numpy().reshape(3, 4, 3, 2, 3)
    poses = decoder.poses(decoder.states(CODES)).numpy().reshape(3, 4, 1, 2, 3)
    votes[..., 2] -= poses[..., 2]
    within = np.linalg.solve(poses[..., :2], votes)
    assert (np.ptp(within, axis=0).max() < 1e-4) != deformations


def test_one_capsule_of_each_group_is_present():
    presence = ObjectDecoder(6, 3, group_size=3)(CODES, training=True)["presence"]
    np.testing.assert_allclose(presence.numpy().reshape(3, 2, 3).sum(-1), 1, rtol=1e-6)
