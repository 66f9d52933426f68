import numpy as np
import pytest

from tf_caps.layers.capsules.edges import OrientedEdges


@pytest.mark.parametrize(
    ("right", "down", "channel"), [(1, 0, 0), (1, 1, 1), (0, 1, 2), (-1, 1, 3)]
)
def test_a_ramp_excites_its_own_angle_whatever_its_colour_and_sign(right, down, channel):
    y, x = np.indices((15, 19), "float32")
    ramp = (right * x + down * y)[None, ..., None] / 64 + 0.4
    edges = OrientedEdges()(ramp).numpy()
    assert edges[0, 7, 9].argmax() == channel
    assert edges[0, 7, 9, channel] > 5 * edges[0, 7, 1, channel]
    tinted_negative = (1 - ramp) * np.float32([1, 0.9, 0.5])
    np.testing.assert_allclose(OrientedEdges()(tinted_negative), edges, rtol=0.05, atol=1e-3)


def test_a_blank_image_has_no_edges():
    assert not OrientedEdges()(np.ones((1, 4, 4, 3), "float32")).numpy().any()
