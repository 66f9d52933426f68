"""What the published methods share: doubling widths, the optimiser and the batches."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

import keras
import numpy as np
import tensorflow as tf

from tf_caps.data import Faces, index_batches
from tf_caps.models.fae_gan.config import STAGES, MethodConfig
from tf_caps.models.fae_gan.game import Game
from tf_caps.models.family import Curriculum
from tf_caps.models.settings import Count, ShareBelowOne, within

_FINE_TUNE_FACTOR = 0.1
_MOST_REPEATS = 10


@dataclass(frozen=True, kw_only=True)
class RedrawingConfig(MethodConfig):
    max_width: Count = 1024
    fine_tune_share: ShareBelowOne = 1 / 3
    rare_share: Annotated[float, within(0, 0.5)] = 0.0

    @property
    def early_steps(self) -> int:
        """The length of the first phase, if the method has two."""
        return 0

    def widths(self, first: int, count: int = STAGES) -> list[int]:
        """The channels of `count` stages, from the largest map to the smallest."""
        return [min(first * 2**stage, self.max_width) for stage in range(count)]


ConfigT = TypeVar("ConfigT", bound=RedrawingConfig)


class RedrawingGame(Game[ConfigT]):
    def move_count(self, player: str) -> int:
        """In the whole training."""
        return self.config.steps * sum(player in each for each in self.moves())

    def optimizer(self, player: str) -> keras.optimizers.Optimizer:
        """Adam, at a tenth of the rate for the last `fine_tune_share` of the player's moves."""
        config = self.config
        schedule = keras.optimizers.schedules.PiecewiseConstantDecay(
            [round(self.move_count(player) * (1 - config.fine_tune_share)) - 1],
            [config.learning_rate, config.learning_rate * _FINE_TUNE_FACTOR],
        )
        return keras.optimizers.Adam(schedule, beta_1=0.5)

    def code(self, source: tf.Tensor, target: tf.Tensor, intensity: float = 1.0) -> tf.Tensor:
        return 2 * source - 1 + (1 + intensity) * (target - source)

    def curriculum(self, faces: Faces) -> Curriculum:
        return LabelledFaces(self.config, faces, len(self.moves()))


class LabelledFaces(Curriculum):
    """A fresh batch for each of the `moves` of a step, marked with its phase."""

    def __init__(self, config: RedrawingConfig, faces: Faces, moves: int) -> None:
        self.config, self.moves = config, moves
        self.faces = faces.subset(_with_repeats(faces.labels, config.rare_share))
        self.milestones = [config.early_steps]

    def batches(self, start: int) -> tf.data.Dataset:
        config, labels = self.config, tf.constant(self.faces.labels)
        grid = config.batch_size, self.moves
        phase = "early" if start < config.early_steps else "late"

        def batch(step: tf.Tensor, rows: tf.Tensor) -> dict[str, tf.Tensor]:
            images = tf.reshape(self.faces.images.gather(rows), (*grid, *config.shape))
            rows = tf.reshape(rows, grid)
            if config.mirror:
                # The negative seed keeps these draws apart from those that order the faces.
                draws = tf.random.stateless_uniform((*grid, 1, 1, 1), [-1 - config.seed, step])
                images = tf.where(draws < 0.5, tf.reverse(images, [3]), images)
            return {"images": images, "labels": tf.gather(labels, rows), phase: tf.ones(grid[0])}

        order = index_batches(len(self.faces), grid[0] * grid[1], config.seed, start)
        return order.map(batch).prefetch(2)


def _with_repeats(labels: np.ndarray, share: float) -> np.ndarray:
    """Every row of `labels` [n,C], as often as lifts its rarest value to `share` of the known."""
    present, absent = ((labels == value).sum(0) for value in (1, 0))
    alike = np.select([labels == 1, labels == 0], [present, absent], np.inf)
    repeats = np.rint(share * (present + absent) / alike).max(1).clip(1, _MOST_REPEATS)
    return np.repeat(np.arange(len(labels)), repeats.astype(np.int64))
