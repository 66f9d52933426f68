"""Muon for each capsule's image kernel, and Adam for the other weights."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_caps.models.optimizers import cosine_rate
from tf_caps.models.transforming_ae.config import TransformingConfig

_WARMUP_STEPS = 30
# A recognition unit adds up every pixel, so a step of one size moves it furthest.
_RECOGNITION_RATE = 0.2
# Directions whose share of the momentum's energy is below this are not scaled up in full.
_DAMPING = 1e-5
_ITERATIONS = 12


def orthogonalized(matrices: tf.Tensor) -> tf.Tensor:
    """Wide matrices [K,m,n] with their singular values, unless tiny, set to 1.

    This is (M M')^(-1/2) M. Newton-Schulz iterations find the root of the small m x m product, so
    only two products touch the long axis.
    """
    gram = tf.matmul(matrices, matrices, transpose_b=True)
    energy = tf.linalg.trace(gram)[:, None, None] + 1e-30
    identity = tf.eye(gram.shape[-1], batch_shape=gram.shape[:1])
    root, inverse_root = gram / energy + _DAMPING * identity, identity
    for _ in range(_ITERATIONS):
        correction = 1.5 * identity - 0.5 * (inverse_root @ root)
        root, inverse_root = root @ correction, correction @ inverse_root
    return (inverse_root * tf.math.rsqrt(energy)) @ matrices


@keras.saving.register_keras_serializable("tf_caps")
class CapsuleMuon(keras.optimizers.Adam):
    """Adam, but the image kernel steps along its momentum orthogonalised capsule by capsule.

    A capsule's generation units are smooth functions of one small pose, so they are nearly
    collinear, which no scaling of single weights undoes. Keras's Muon takes one matrix at a time.
    """

    def build(self, var_list: Sequence[keras.Variable]) -> None:
        self._names = [variable.name for variable in var_list]
        super().build(var_list)

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: tf.Tensor) -> None:
        index = self._get_variable_index(variable)
        if self._names[index] == "recognition_kernel":
            super().update_step(gradient, variable, _RECOGNITION_RATE * learning_rate)
        elif self._names[index] == "image_kernel":
            momentum = self._momentums[index]
            self.assign(momentum, self.beta_1 * momentum + gradient)
            # As with Adam, a weight moves by about the learning rate.
            size = learning_rate * variable.shape[-1] ** 0.5
            self.assign_sub(variable, size * orthogonalized(tf.convert_to_tensor(momentum)))
        else:
            super().update_step(gradient, variable, learning_rate)


def make_optimizer(config: TransformingConfig) -> keras.optimizers.Optimizer:
    rate = config.learning_rate
    if config.schedule == "cosine":
        rate = cosine_rate(rate, config.steps, _WARMUP_STEPS)
    if config.optimizer == "adam":
        return keras.optimizers.Adam(rate)
    return CapsuleMuon(rate, beta_2=0.99)
