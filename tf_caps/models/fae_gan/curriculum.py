"""The batches of a training."""

import numpy as np
import tensorflow as tf

from tf_caps.data import Faces, index_batches
from tf_caps.models.fae_gan.attributes import rivals
from tf_caps.models.fae_gan.config import EditorConfig
from tf_caps.models.fae_gan.model import FaceEditor
from tf_caps.models.fae_gan.regions import attribute_regions
from tf_caps.models.family import Curriculum

_MOST_REPEATS = 10
_CANDIDATES = 16  # among which the most similar partner is chosen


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


class MatchedPairs(Curriculum):
    """Pairs of faces that differ in one attribute and in few others. Each is the other's example.

    Otherwise a moustache would bring along all else that is common among those who wear one.
    """

    milestones = (0,)

    def __init__(self, model: FaceEditor, faces: Faces) -> None:
        self.model, self.faces, self.config = model, faces, model.config
        self.members = [
            [np.flatnonzero(column == state) for state in (0, 1)] for column in faces.labels.T
        ]
        self.attributes = [i for i, own in enumerate(self.members) if all(map(len, own))]
        self.config.require(
            bool(self.attributes),
            "label_names",
            "such that one is both present and absent in training",
        )
        names = self.config.label_names
        self.others = 1 - rivals(names) - np.eye(len(names))

    def at_milestone(self, step: int) -> None:
        regions = attribute_regions(self.faces, self.config.label_names)
        self.model.game.generator.regions.assign(regions)
        self.model.load_pretrained()

    def batches(self, start: int) -> tf.data.Dataset:
        config = self.config
        grid = config.batch_size, 1

        def batch(step: tf.Tensor) -> dict[str, tf.Tensor]:
            parts = tf.numpy_function(
                self._draw, [step], [tf.float32, tf.int8, tf.int32], stateful=False
            )
            shapes = (*grid, *config.shape), (*grid, len(config.label_names)), grid[:1]
            shaped = map(tf.ensure_shape, parts, shapes)
            return dict(zip(("images", "labels", "attribute"), shaped, strict=True))

        return tf.data.Dataset.counter(start).map(batch).prefetch(2)

    def _draw(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        config, labels = self.config, self.faces.labels
        random, size = np.random.default_rng([config.seed, int(step)]), config.batch_size
        attributes, rows = random.choice(self.attributes, -(-size // 2)), []
        for attribute in attributes:
            own, other = self.members[attribute][:: random.choice([1, -1])]
            first, candidates = random.choice(own), random.choice(other, _CANDIDATES)
            distances = (labels[candidates] != labels[first]) @ self.others[attribute]
            rows += [first, candidates[distances.argmin()]]
        images = self.faces.images.read(rows[:size])
        if config.mirror:
            images = np.where(random.random((size, 1, 1, 1)) < 0.5, images[:, :, ::-1], images)
        return images[:, None], labels[rows[:size], None], np.int32(attributes).repeat(2)[:size]


def _with_repeats(labels: np.ndarray, share: float) -> np.ndarray:
    """Every row of `labels` [n,C], as often as lifts its rarest value to `share` of the known."""
    present, absent = ((labels == value).sum(0) for value in (1, 0))
    alike = np.select([labels == 1, labels == 0], [present, absent], np.inf)
    repeats = np.rint(share * (present + absent) / alike).max(1).clip(1, _MOST_REPEATS)
    return np.repeat(np.arange(len(labels)), repeats.astype(np.int64))
