"""A small network that says where each kind may lie. It learns from scenes that the model draws."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_caps.layers.composite import Composite

#: The pixels between two places of its maps. It needs sides that are multiples of twice that.
STRIDE = 2

# Channels, kernel and stride. The last sees 29 pixels, about one object.
_CONVOLUTIONS = ((24, 5, 2), (32, 3, 1), (64, 3, 2), (64, 3, 1), (64, 3, 1), (96, 1, 1))


class Proposer(Composite):
    """Ink [B,H,W,C] -> logits [B,H/2,W/2,K] that an object of each kind is centred at a place."""

    def __init__(self, kinds: int, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        layers = [keras.Input((None, None, channels))]
        for depth, sizes in enumerate(_CONVOLUTIONS):
            start = keras.initializers.HeNormal(seed=depth)
            own = {"activation": "relu", "kernel_initializer": start, "name": f"layer_{depth}"}
            layers.append(keras.layers.Conv2D(*sizes, "same", **own))
        rare = keras.initializers.Constant(-np.log(50.0 * kinds))
        last = keras.layers.Conv2D(
            4 * kinds, 1, kernel_initializer="zeros", bias_initializer=rare, name="last"
        )
        self.network = keras.Sequential([*layers, last], name="network")

    def call(self, ink: tf.Tensor) -> tf.Tensor:
        return tf.nn.depth_to_space(self.network(ink), 2)


class Student(Composite):
    """A copy of a proposer with batch norm, which learns several times faster.

    It starts as the same function on `ink` [B,H,W,C], and belongs to no strategy.
    """

    def __init__(self, proposer: Proposer, ink: np.ndarray) -> None:
        super().__init__()
        self.convolutions, self.norms = [], []
        for original in proposer.network.layers:
            config = original.get_config() | {"activation": None, "trainable": True}
            layer = keras.layers.Conv2D.from_config(config)
            layer.build(ink.shape)
            layer.set_weights(original.get_weights())
            self.convolutions.append(layer)
            ink = layer(ink).numpy()
            mean, variance = ink.mean((0, 1, 2)), ink.var((0, 1, 2))
            norm = keras.layers.BatchNormalization(momentum=0.9)
            norm.build(ink.shape)
            norm.set_weights([np.sqrt(variance + norm.epsilon), mean, mean, variance])
            self.norms.append(norm)
            ink = np.maximum(ink, 0)
        self.norms.pop()  # the logits need none

    def call(self, ink: tf.Tensor) -> tf.Tensor:
        for layer, norm in zip(self.convolutions, self.norms, strict=False):
            ink = tf.nn.relu(norm(layer(ink), training=True))
        return tf.nn.depth_to_space(self.convolutions[-1](ink), 2)

    def folded_weights(self) -> list[np.ndarray]:
        """Those of a proposer that does the same, with each norm folded into its convolution."""
        weights = []
        for layer, norm in zip(self.convolutions, self.norms, strict=False):
            (kernel, bias), (gain, shift, mean, variance) = layer.get_weights(), norm.get_weights()
            gain = gain / np.sqrt(variance + norm.epsilon)
            weights += [kernel * gain, (bias - mean) * gain + shift]
        return weights + self.convolutions[-1].get_weights()
