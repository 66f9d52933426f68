"""Attention over a set whose members are more or less present (Lee et al., 2019)."""

import math
from typing import Any, Literal

import keras
import tensorflow as tf

from tf_caps.layers.capsules.dense import dense, mlp
from tf_caps.layers.composite import Composite

Masking = Literal["hard", "soft"]


@keras.saving.register_keras_serializable("tf_caps")
class SetTransformer(keras.layers.Layer):
    """Maps tokens [B,M,F] with presence [B,M] to [B,num_outputs,output_width], in any order.

    Args:
        masking: "soft" adds log presence to the attention logits. "hard" subtracts
            1e32 (1 - presence), as SCAE's released code does: an ordinary mask if presence is 0
            or 1, but otherwise all attention goes to the one most present token.
    """

    def __init__(
        self,
        num_outputs: int,
        width: int = 16,
        output_width: int = 256,
        num_blocks: int = 3,
        num_heads: int = 1,
        masking: Masking = "hard",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.query_shape = (num_outputs, output_width)
        self.masking = masking
        self.embed = dense(width, name="embed")
        self.blocks = [_Block(width, num_heads, name="block") for _ in range(num_blocks)]
        self.widen = dense(output_width, name="widen")
        self.pool = _Pooling(output_width, num_heads, name="pool")

    def build(self, tokens_shape: tuple[int, ...]) -> None:
        self.queries = self.add_weight(self.query_shape, "glorot_uniform", name="queries")
        self.call(tf.zeros((1, *tokens_shape[1:])), tf.ones((1, tokens_shape[1])))

    def call(self, tokens: tf.Tensor, presence: tf.Tensor) -> tf.Tensor:
        if self.masking == "hard":
            bias = -1e32 * (1 - presence) / math.sqrt(self.pool.head_size)
        else:
            bias = tf.math.log(presence + 1e-8)
        tokens = self.embed(tokens)
        for block in self.blocks:
            tokens = block(tokens, presence, bias)
        # A token is an affine combination of the unit vectors and the origin, and stays the same
        # combination of them under any dense layer. So only those few points need widening.
        corners = self.widen(tf.eye(tokens.shape[-1] + 1, tokens.shape[-1], dtype=tokens.dtype))
        shares = tf.concat([tokens, 1 - tf.reduce_sum(tokens, -1, keepdims=True)], -1)
        return self.pool(tf.expand_dims(self.queries, 0), corners[None], shares, bias)


class _Attention(Composite):
    """Queries [B or 1,Q,F] attend to tokens [B,M,F], with a bias [B,M] on the logits."""

    def __init__(self, width: int, num_heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_heads = num_heads
        self.head_size = math.ceil(width / num_heads)
        self.query, self.key, self.value = (
            dense(num_heads * self.head_size, name=name) for name in ("query", "key", "value")
        )
        self.join = dense(width, name="join")

    def call(self, queries: tf.Tensor, tokens: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
        queries = self._by_head(self.query(queries)) / math.sqrt(self.head_size)
        logits = tf.matmul(queries, self._by_head(self.key(tokens)), transpose_b=True)
        weights = tf.nn.softmax(logits + bias[:, None, None, :])
        heads = tf.transpose(tf.matmul(weights, self._by_head(self.value(tokens))), [0, 2, 1, 3])
        return self.join(tf.reshape(heads, [-1, heads.shape[1], self.num_heads * self.head_size]))

    def _by_head(self, rows: tf.Tensor) -> tf.Tensor:
        split = tf.reshape(rows, [-1, rows.shape[1], self.num_heads, self.head_size])
        return tf.transpose(split, [0, 2, 1, 3])


class _Pooling(_Attention):
    """The same attention, for queries [1,Q,F] and the tokens shares [B,M,N] @ corners [1,N,F].

    It never forms those tokens, so its wide products do not grow with the batch.
    """

    def __init__(self, width: int, num_heads: int, **kwargs: Any) -> None:
        super().__init__(width, num_heads, **kwargs)
        self.join.build((None, num_heads * self.head_size))

    def call(  # type: ignore[override]
        self, queries: tf.Tensor, corners: tf.Tensor, shares: tf.Tensor, bias: tf.Tensor
    ) -> tf.Tensor:
        count, size = queries.shape[1], corners.shape[1]
        queries = self._by_head(self.query(queries)) / math.sqrt(self.head_size)
        by_corner = tf.matmul(queries, self._by_head(self.key(corners)), transpose_b=True)
        by_corner = tf.reshape(tf.transpose(by_corner, [0, 2, 1, 3]), [-1, size])  # [Q heads, N]
        weights = tf.nn.softmax(tf.matmul(by_corner, shares, transpose_b=True) + bias[:, None, :])
        attended = tf.reshape(tf.matmul(weights, shares), [-1, self.num_heads * size])
        kernel = tf.reshape(self.join.kernel, [self.num_heads, self.head_size, -1])
        joined = tf.matmul(self._by_head(self.value(corners)), kernel)  # [1,heads,N,F]
        outputs = tf.matmul(attended, tf.reshape(joined, [self.num_heads * size, -1]))
        return tf.reshape(outputs + self.join.bias, [-1, count, self.join.units])


class _Block(Composite):
    def __init__(self, width: int, num_heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.attention = _Attention(width, num_heads, name="attention")
        self.feed_forward = mlp([2 * width], width, name="feed_forward")
        self.norms = [keras.layers.LayerNormalization(epsilon=1e-5, name="norm") for _ in range(2)]

    def call(self, tokens: tf.Tensor, presence: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
        attended = tokens + self.attention(tokens, tokens, bias)
        tokens = self.norms[0](presence[..., None] * attended)
        return self.norms[1](tokens + self.feed_forward(tokens))
