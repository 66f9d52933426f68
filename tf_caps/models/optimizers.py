"""The optimisers that a config can name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import keras

from tf_caps.models.config import Config
from tf_caps.models.settings import Positive

_WARMUP_STEPS = 50


@dataclass(frozen=True, kw_only=True)
class OptimizerConfig(Config):
    """The cosine schedule warms up for 50 steps, then falls to 5 % of `learning_rate`."""

    optimizer: Literal["rmsprop", "adam"] = "rmsprop"
    learning_rate: Positive = 3e-5
    schedule: Literal["constant", "cosine"] = "constant"


@keras.saving.register_keras_serializable("tf_caps")
class RMSpropFromOne(keras.optimizers.RMSprop):
    """RMSProp whose mean square starts at 1, as in TensorFlow 1, which damps the first steps."""

    def build(self, var_list: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(var_list)
        for mean_square in self._velocities:
            mean_square.assign(keras.ops.ones_like(mean_square))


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
