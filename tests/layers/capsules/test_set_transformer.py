import keras
import numpy as np
import pytest
from scipy.special import softmax

from tf_caps.layers import SetTransformer

RANDOM = np.random.default_rng(0)
TOKENS = RANDOM.normal(size=(2, 5, 7)).astype("float32")
PRESENCE = RANDOM.uniform(0.1, 0.9, (2, 5)).astype("float32")


def built(**options):
    keras.utils.set_random_seed(0)
    layer = SetTransformer(3, width=6, output_width=8, num_blocks=2, **options)
    layer(TOKENS, PRESENCE)
    random = np.random.default_rng(1)
    layer.set_weights([random.normal(0, 0.4, weight.shape) for weight in layer.weights])
    return layer


def linear(layer, rows):
    return rows @ layer.kernel.numpy() + layer.bias.numpy()


def normalized(layer, rows):
    centred = rows - rows.mean(-1, keepdims=True)
    return centred / np.sqrt(rows.var(-1, keepdims=True) + 1e-5) * layer.gamma + layer.beta


def attend(layer, queries, tokens, presence):
    inputs = linear(layer.query, queries), linear(layer.key, tokens), linear(layer.value, tokens)
    heads = [
        softmax(query @ key.T / np.sqrt(key.shape[1]) + np.log(presence), -1) @ value
        for query, key, value in zip(*(np.split(x, 2, -1) for x in inputs), strict=True)
    ]
    return linear(layer.join, np.concatenate(heads, -1))


def test_matches_attention_written_out_in_numpy():
    layer = built(masking="soft", num_heads=2)
    for found, tokens, presence in zip(layer(TOKENS, PRESENCE), TOKENS, PRESENCE, strict=True):
        rows = linear(layer.embed, tokens)
        for block in layer.blocks:
            rows = presence[:, None] * (rows + attend(block.attention, rows, rows, presence))
            rows = np.array(normalized(block.norms[0], rows))
            hidden, last = block.feed_forward.layers
            rows += linear(last, np.maximum(linear(hidden, rows), 0))
            rows = np.array(normalized(block.norms[1], rows))
        expected = attend(layer.pool, layer.queries.numpy(), linear(layer.widen, rows), presence)
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("masking", ["hard", "soft"])
def test_order_and_absent_tokens_do_not_matter(masking):
    layer = built(masking=masking)
    presence = np.float32([[1, 1, 1, 0, 0]] * 2)
    expected = layer(TOKENS[:, :3], presence[:, :3])
    np.testing.assert_allclose(layer(TOKENS[:, ::-1], presence[:, ::-1]), expected, atol=1e-4)


def test_the_hard_mask_sees_only_the_most_present_token():
    layer = built(masking="hard")
    most = np.arange(2), PRESENCE.argmax(1)
    alone = layer(TOKENS[most][:, None], PRESENCE[most][:, None])
    np.testing.assert_allclose(layer(TOKENS, PRESENCE), alone, atol=1e-4)
