import keras
import numpy as np
import pytest
from scipy.special import expit

from tf_caps.layers import AttentionNormalization

RANDOM = np.random.default_rng(0)
FEATURES, GUIDE = (RANDOM.normal(1, 2, (3, 4, 5, c)).astype(np.float32) for c in (2, 3))


def convolved(maps, layer):
    kernel, bias = layer.get_weights()
    padded = np.pad(maps, [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
    return np.einsum("bhwiyx,yxio->bhwo", windows, kernel) + bias


@pytest.mark.parametrize(
    ("statistics", "axes", "gate"),
    [
        ("batch", (0, 1, 2), "sigmoid"),
        ("instance", (1, 2), "linear"),
        ("layer", (1, 2, 3), "sigmoid"),
    ],
)
def test_it_follows_its_formula(statistics, axes, gate):
    layer = AttentionNormalization(6, statistics, gate)
    result, attention = layer(FEATURES, GUIDE, training=True, return_attention=True)

    hidden = np.maximum(convolved(GUIDE, layer.embed), 0)
    logits, bias = np.split(convolved(hidden, layer.modulation), 2, axis=-1)
    expected = 2 * expit(logits) if gate == "sigmoid" else 1 + logits
    centred = FEATURES - FEATURES.mean(axes, keepdims=True)
    modulated = expected * centred / np.sqrt(FEATURES.var(axes, keepdims=True) + 1e-5) + bias
    np.testing.assert_allclose(attention, expected, atol=1e-4)
    np.testing.assert_allclose(
        result, FEATURES + convolved(np.maximum(modulated, 0), layer.residual), atol=1e-4
    )


def test_it_learns_in_a_functional_model():
    inputs = [keras.Input(maps.shape[1:]) for maps in (FEATURES, GUIDE)]
    model = keras.Model(inputs, AttentionNormalization(4, gate="linear")(*inputs))
    model.compile(keras.optimizers.Adam(0.01), "mse")
    losses = model.fit([FEATURES, GUIDE], GUIDE[..., :2], epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_an_unknown_choice_is_refused():
    with pytest.raises(ValueError, match="'group'"):
        AttentionNormalization(statistics="group")
