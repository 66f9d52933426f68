"""The optimisers that a config can name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import keras
import tensorflow as tf

from tf_caps.models.config import Config
from tf_caps.models.settings import Positive

_WARMUP_STEPS = 50
_MOMENTUM, _FEWEST_OUTPUTS = 0.8, 8
_STEP_SIZE = 0.3  # the root mean square of an orthogonal step at a rate of 1, which is near Adam's


@dataclass(frozen=True, kw_only=True)
class OptimizerConfig(Config):
    """The cosine schedule warms up for 50 steps, then falls to 5 % of `learning_rate`."""

    optimizer: Literal["rmsprop", "adam"] = "rmsprop"
    learning_rate: Positive = 3e-5
    schedule: Literal["constant", "cosine"] = "constant"


@keras.saving.register_keras_serializable("tf_caps")
class RMSpropFromOne(keras.optimizers.RMSprop):
    """TensorFlow 1's RMSProp with momentum. Its mean square starts at 1, which damps the start."""

    def build(self, var_list: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(var_list)
        for mean_square in self._velocities:
            mean_square.assign(keras.ops.ones_like(mean_square))

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: Any) -> None:
        """One op where Keras has a dozen, each of which passes over all the weights."""
        index = self._get_variable_index(variable)
        tf.raw_ops.ResourceApplyRMSProp(
            var=variable.handle,
            ms=self._velocities[index].handle,
            mom=self._momentums[index].handle,
            lr=tf.cast(learning_rate, variable.dtype),
            rho=self.rho,
            momentum=self.momentum,
            epsilon=self.epsilon,
            grad=tf.cast(gradient, variable.dtype),
        )


@keras.saving.register_keras_serializable("tf_caps")
class OrthogonalAdam(keras.optimizers.Adam):
    """Adam, but a kernel moves along its orthogonalised momentum, as in Muon (Jordan et al., 2024).

    Small convolutional networks then learn about twice as much in a step. Keras's own Muon leaves
    convolutions to Adam.
    """

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: Any) -> None:
        if "kernel" not in variable.name or variable.shape[-1] < _FEWEST_OUTPUTS:
            return super().update_step(gradient, variable, learning_rate)
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, _MOMENTUM * momentum + gradient)
        matrix = tf.reshape(gradient + _MOMENTUM * momentum, [-1, variable.shape[-1]])
        size = _STEP_SIZE * max(matrix.shape) ** 0.5 * tf.cast(learning_rate, matrix.dtype)
        self.assign_sub(variable, size * tf.reshape(_orthogonalised(matrix), variable.shape))


def _orthogonalised(matrix: tf.Tensor) -> tf.Tensor:
    """With singular values near 1, by Newton-Schulz steps on the smaller of its Gram matrices."""
    if matrix.shape[0] < matrix.shape[1]:
        return tf.transpose(_orthogonalised(tf.transpose(matrix)))
    matrix /= tf.norm(matrix) + 1e-9
    gram, one = tf.matmul(matrix, matrix, transpose_a=True), tf.eye(matrix.shape[1])
    product = one
    for _ in range(5):
        factor = 3.4445 * one - 4.775 * gram + 2.0315 * gram @ gram
        product, gram = product @ factor, factor @ gram @ factor
    return matrix @ product


def move_average(average: keras.Layer, live: keras.Layer, decay: tf.Tensor) -> None:
    """Moves each weight of `average` towards that of `live`, by 1 - `decay` of the way."""
    for own, target in zip(average.weights, live.weights, strict=True):
        own.assign(decay * own + (1 - decay) * target)


def cosine_rate(peak: float, steps: int, warmup: int = 0, floor: float = 0.0) -> Any:
    """Rises for `warmup` steps, or a tenth of all if fewer, then falls to `floor` times `peak`."""
    warmup = min(warmup, steps // 10)
    return keras.optimizers.schedules.CosineDecay(
        peak / (warmup + 1), steps - warmup, floor, warmup_target=peak, warmup_steps=warmup
    )


def make_optimizer(config: OptimizerConfig) -> keras.optimizers.Optimizer:
    rate = config.learning_rate
    if config.schedule == "cosine":
        rate = cosine_rate(rate, config.steps, _WARMUP_STEPS, floor=0.05)
    if config.optimizer == "adam":
        return keras.optimizers.Adam(rate)
    return RMSpropFromOne(rate, rho=0.9, momentum=0.9, epsilon=(10 * config.batch_size) ** -2)
