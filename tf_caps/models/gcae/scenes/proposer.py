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
