import keras
import numpy as np
import pytest
from scipy.special import logit, softmax

from tf_caps.errors import UsageError
from tf_caps.layers import PartEncoder, register_encoder

IMAGES = np.random.default_rng(0).random((2, 21, 25, 1), "float32")
PARTS, NUMBERS = 4, 6 + 2 + 1


def test_the_papers_convolutions_turn_40_pixels_into_5():
    encoder = PartEncoder(PARTS)
    assert encoder.extractor(np.zeros((1, 40, 40, 1), "float32")).shape == (1, 5, 5, 128)


@pytest.mark.parametrize("pooling", ["attention", "part_attention"])
def test_attention_pools_each_number_with_the_right_map(pooling):
    keras.utils.set_random_seed(0)
    register_encoder("one-convolution", lambda: keras.layers.Conv2D(5, 7, 7))
    encoder = PartEncoder(PARTS, 2, "one-convolution", pooling)
    features = encoder(IMAGES)["features"]
    maps = encoder.extractor(IMAGES).numpy().reshape(2, -1, 5)
    attention = softmax(encoder.attention(maps), axis=1)
    for part, feature in np.ndindex(PARTS, 2):
        number = 6 + feature
        own_map, column = part, number
        if pooling == "attention":
            column, own_map = divmod(NUMBERS * part + number, PARTS)
        values = maps @ encoder.head.kernel.numpy()[own_map, :, column]
        expected = np.sum(attention[..., own_map] * values, 1)
        np.testing.assert_allclose(features[:, part, feature], expected, atol=1e-5)


def test_presence_noise_is_uniform_and_only_in_training():
    keras.utils.set_random_seed(0)
    encoder = PartEncoder(500, 0, pooling="mean")
    clean = encoder(IMAGES)["presence"]
    noise = logit(encoder(IMAGES, training=True)["presence"]) - logit(clean)
    np.testing.assert_array_equal(encoder(IMAGES)["presence"], clean)
    np.testing.assert_allclose(np.quantile(noise, [0, 0.25, 0.75, 1]), [-2, -1, 1, 2], atol=0.15)


def test_encoder_names_are_checked():
    with pytest.raises(UsageError, match="no encoder 'tiny'"):
        PartEncoder(PARTS, encoder="tiny")
    with pytest.raises(UsageError, match="built in"):
        register_encoder("paper", keras.layers.Identity)
