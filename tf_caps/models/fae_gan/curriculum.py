"""The batches of a training."""

import numpy as np
import tensorflow as tf

from tf_caps.data import Faces, index_batches
from tf_caps.models.fae_gan.config import EditorConfig
from tf_caps.models.family import Curriculum

_MOST_REPEATS = 10


class LabelledFaces(Curriculum):
    """A fresh batch for every move of a step, marked with its phase."""

    def __init__(self, config: EditorConfig, faces: Faces) -> None:
        self.config = config
        self.faces = faces.subset(_with_repeats(faces.labels, config.rare_share))
        self.milestones = [config.early_steps]

    def batches(self, start: int) -> tf.data.Dataset:
        config, labels = self.config, tf.constant(self.faces.labels)
        grid = config.batch_size, config.batches_per_step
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
