"""The pieces of the judge and of every method's networks."""

from typing import Any, Literal

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.attention_norm import Statistics, normalization
from tf_caps.layers.feature_maps.convolution import Convolution, Doubling

Norm = Statistics | Literal["none"]


class Block(Composite):
    """A convolution, a normalisation and a leaky ReLU. A `stride` of -2 doubles the map."""

    def __init__(
        self,
        channels: int,
        norm: Norm,
        leak: float = 0.0,
        kernel: int = 4,
        stride: int = 2,
        name: str = "stage",
    ) -> None:
        super().__init__(name=name)
        if stride == -2:
            self.convolve = Doubling(channels, use_bias=norm == "none", name="convolve")
        else:
            self.convolve = Convolution(
                channels, kernel, stride, use_bias=norm == "none", name="convolve"
            )
        self.normalize = None if norm == "none" else normalization(norm, name="normalize")
        self.leak = leak

    def call(self, maps: tf.Tensor, training: bool = False) -> tf.Tensor:
        maps = self.convolve(maps)
        if self.normalize is not None:
            maps = self.normalize(maps, training=training)
        return rectify(maps, self.leak)


class Head(Composite):
    """Maps [B,H,W,C] to [B,outputs], through a hidden layer unless `hidden` is 0."""

    def __init__(self, hidden: int, outputs: int, leak: float = 0.2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden = keras.layers.Dense(hidden, name="hidden") if hidden else None
        self.outputs = keras.layers.Dense(outputs, name="outputs")
        self.leak = leak

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        rows = tf.reshape(maps, [-1, maps.shape[1:].num_elements()])
        if self.hidden is not None:
            rows = rectify(self.hidden(rows), self.leak)
        return self.outputs(rows)


def rectify(values: tf.Tensor, leak: float) -> tf.Tensor:
    if leak in (0, 1):
        return values if leak else tf.nn.relu(values)
    # Grappler fuses tf.nn.leaky_relu with a bias, then fails on its gradient and fuses nothing.
    return leak * values + (1 - leak) * tf.nn.relu(values)
