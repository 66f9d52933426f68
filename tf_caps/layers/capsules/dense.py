"""Dense layers as capsule networks use them."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

# Keras widens a truncated normal by this factor to keep its variance. The papers do not.
_TRUNCATED_STD = 0.87962566103423978


def fan_in_normal(gain: float = 1.0) -> keras.Initializer:
    """Normal with standard deviation gain / sqrt(fan-in), cut at two deviations."""
    return keras.initializers.VarianceScaling((gain * _TRUNCATED_STD) ** 2)


def dense(
    units: int, activation: str | None = None, gain: float = 1.0, name: str | None = None
) -> keras.layers.Dense:
    return keras.layers.Dense(units, activation, kernel_initializer=fan_in_normal(gain), name=name)


def batch_norm(name: str | None = None) -> keras.layers.BatchNormalization:
    """Takes its statistics over all replicas, and follows them fast enough for short runs."""
    return keras.layers.BatchNormalization(momentum=0.9, synchronized=True, name=name)


def mlp(hidden: Sequence[int], units: int, name: str | None = None) -> keras.Sequential:
    """ReLU hidden layers and a linear last one."""
    layers = [dense(width, "relu", name=f"dense_{depth}") for depth, width in enumerate(hidden)]
    return keras.Sequential([*layers, dense(units, name=f"dense_{len(hidden)}")], name=name)


@keras.saving.register_keras_serializable("tf_caps")
class CapsuleDense(keras.layers.Layer):
    """A dense layer with separate weights for each of K capsules, as one batched product.

    Takes [Q, B, in] and returns [K, B, units]. Q divides K: each run of K / Q capsules reads the
    same input. The capsule axis comes first so that a stack of these needs no transpose.
    """

    def __init__(
        self,
        num_capsules: int,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        gain: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_capsules = num_capsules
        self.units = units
        self.activation = activation
        self.use_bias = use_bias
        self.gain = gain

    def build(self, input_shape: Sequence[Any]) -> None:
        sources, _, fan_in = input_shape
        if self.num_capsules % sources:
            raise ValueError(f"{self.num_capsules} capsules cannot share {sources} inputs evenly.")
        self.kernel = self.add_weight(
            shape=(self.num_capsules, fan_in, self.units),
            initializer=keras.initializers.TruncatedNormal(stddev=self.gain * fan_in**-0.5),
            name="kernel",
        )
        if self.use_bias:
            self.bias = self.add_weight((self.num_capsules, 1, self.units), "zeros", name="bias")

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        sources, _, fan_in = inputs.shape
        if sources == self.num_capsules:
            outputs = tf.matmul(inputs, self.kernel)
        else:
            kernel = tf.reshape(self.kernel, [sources, -1, fan_in, self.units])
            outputs = tf.einsum("qbi,qkio->qkbo", inputs, kernel)
            outputs = tf.reshape(outputs, [self.num_capsules, tf.shape(inputs)[1], self.units])
        if self.use_bias:
            outputs += self.bias
        return keras.activations.get(self.activation)(outputs)
