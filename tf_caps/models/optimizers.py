"""The optimisers that a config can name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import keras

from tf_caps.models.config import Config

_WARMUP_STEPS = 50


@dataclass(frozen=True, kw_only=True)
class OptimizerConfig(Config):
    """The cosine schedule warms up for 50 steps, then falls to 5 % of `learning_rate`."""

    optimizer: Literal["rmsprop", "adam"] = "rmsprop"
    learning_rate: float = 3e-5
    schedule: Literal["constant", "cosine"] = "constant"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("learning_rate")


@keras.saving.register_keras_serializable("tf_caps")
class RMSpropFromOne(keras.optimizers.RMSprop):
    """RMSProp whose mean square starts at 1, as in TensorFlow 1, which damps the first steps."""

    def build(self, var_list: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(var_list)
        for mean_square in self._velocities:
            mean_square.assign(keras.ops.ones_like(mean_square))


def make_optimizer(config: OptimizerConfig) -> keras.optimizers.Optimizer:
    rate = config.learning_rate
    if config.schedule == "cosine":
        warmup = min(_WARMUP_STEPS, config.steps // 10)
        rate = keras.optimizers.schedules.CosineDecay(
            rate / (warmup + 1),
            config.steps - warmup,
            alpha=0.05,
            warmup_target=rate,
            warmup_steps=warmup,
        )
    if config.optimizer == "adam":
        return keras.optimizers.Adam(rate)
    return RMSpropFromOne(rate, rho=0.9, momentum=0.9, epsilon=(10 * config.batch_size) ** -2)
