"""The pieces that every method's networks are made of."""

from collections.abc import Sequence
from typing import Any, Literal

import keras
import tensorflow as tf

from tf_caps.layers.attention_norm import Statistics, normalization

Norm = Statistics | Literal["none"]


class Block(keras.Layer):
    """A convolution, a normalisation and a leaky ReLU. A negative `stride` enlarges the map."""

    def __init__(
        self, channels: int, norm: Norm, leak: float = 0.0, kernel: int = 4, stride: int = 2
    ) -> None:
        super().__init__()
        kind = keras.layers.Conv2DTranspose if stride < 0 else keras.layers.Conv2D
        self.convolve = kind(channels, kernel, abs(stride), "same", use_bias=norm == "none")
        self.normalize = None if norm == "none" else normalization(norm)
        self.leak = leak
        self.built = True

    def call(self, maps: tf.Tensor, training: bool = False) -> tf.Tensor:
        maps = self.convolve(maps)
        if self.normalize is not None:
            maps = self.normalize(maps, training=training)
        if self.leak == 1:
            return maps
        return tf.nn.leaky_relu(maps, self.leak) if self.leak else tf.nn.relu(maps)


class Pyramid(keras.Layer):
    """Halves maps of `side` once for each of `widths`, and returns the maps of every stage."""

    def __init__(self, side: int, widths: Sequence[int], norm: Norm, leak: float = 0.2) -> None:
        super().__init__()
        self.stages = []
        for width in widths:
            side //= 2
            # Instance norm would erase a map of one pixel.
            own: Norm = "none" if norm == "instance" and side <= 1 else norm
            self.stages.append(Block(width, own, leak))
        self.built = True

    def call(self, maps: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        found = [maps]
        for stage in self.stages:
            found.append(stage(found[-1], training=training))
        return found[1:]


class Head(keras.Layer):
    """Maps [B,H,W,C] to [B,outputs], through a hidden layer unless `hidden` is 0."""

    def __init__(self, hidden: int, outputs: int, leak: float = 0.2) -> None:
        super().__init__()
        self.hidden = keras.layers.Dense(hidden) if hidden else None
        self.outputs = keras.layers.Dense(outputs)
        self.leak = leak
        self.built = True

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        rows = tf.reshape(maps, [-1, maps.shape[1:].num_elements()])
        if self.hidden is not None:
            rows = tf.nn.leaky_relu(self.hidden(rows), self.leak)
        return self.outputs(rows)


def with_code(maps: Sequence[tf.Tensor], code: tf.Tensor) -> tf.Tensor:
    """`maps`, each [B,H,W,*], and `code` [B,C] at every pixel, joined along the channels."""
    grid: Any = maps[0].shape[1:3]
    return tf.concat([*maps, tf.tile(code[:, None, None], [1, *grid, 1])], axis=-1)
