"""Starts the capsules of the paper's objective near a good optimum, without labels.

Left alone, capsules take their first images by chance, and sparsity then holds them there, often
astride two classes. So the parts learn first. Their encoder soon puts the images of a class next to
each other, and its graph of neighbours is cut into kinds. Each kind is dealt its share of the
capsules, and for a while only those may explain its images. Then all are free.
"""

import numpy as np
import tensorflow as tf

from tf_caps.clustering.partition import partition
from tf_caps.clustering.projection import directions
from tf_caps.data import Split, index_batches
from tf_caps.evaluation.clustering import contingency, match_clusters
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.inference import collect
from tf_caps.models.scae.model import StackedCapsuleAutoencoder

# A rare style, such as the crossed 7, joins a wrong kind in some cuts. So several small ones vote.
_CUTS, _WORK_OF_EACH = 5, 150_000


class DealtCapsules(Curriculum):
    """Every image once an epoch, with the capsules that are "allowed" [B,K] to explain it."""

    def __init__(self, model: StackedCapsuleAutoencoder, images: Split) -> None:
        self.model, self.images = model, images
        config = self.config = model.config
        self.first, self.last = (int(share * config.steps) for share in config.deal_between)
        self.milestones = sorted({self.first, self.last})
        self.count = min(config.num_clusters, config.num_capsules)
        self.kinds = tf.Variable(np.full(len(images), -1, "int32"), trainable=False)
        self.state = {"kinds": self.kinds}

    def batches(self, start: int) -> tf.data.Dataset:
        kinds = tf.constant(self.kinds.numpy())
        owners = tf.range(self.config.num_capsules) % self.count

        def batch(_: tf.Tensor, rows: tf.Tensor) -> Tensors:
            allowed = (tf.gather(kinds, rows)[:, None] == owners) | (start >= self.last)
            return {"image": self.images.gather(rows), "allowed": tf.cast(allowed, "float32")}

        rows = index_batches(len(self.images), self.config.batch_size, self.config.seed, start)
        return rows.map(batch).prefetch(2)

    def at_milestone(self, step: int) -> None:
        if step == self.first < self.last:
            model = self.model
            parts = collect(lambda batch: model.parts_of(model.on_canvas(batch)), self.images)
            points, first = directions(parts["summary"]), _CUTS * self.config.seed
            seeds = range(first, first + _CUTS)
            cuts = [partition(points, self.count, seed, _WORK_OF_EACH)[0] for seed in seeds]
            self.kinds.assign(majority(cuts, self.count).astype("int32"))


def majority(cuts: list[np.ndarray], count: int) -> np.ndarray:
    """The kind [n] that most `cuts` give each row, though each numbers its kinds in its own way."""

    def votes(first: np.ndarray) -> np.ndarray:
        tables = (contingency(cut, first, (count, count)) for cut in cuts)
        renumbered = (match_clusters(table)[cut] for table, cut in zip(tables, cuts, strict=True))
        return np.sum([np.eye(count, dtype="int8")[cut] for cut in renumbered], 0, "int8")

    return max(map(votes, cuts), key=lambda each: each.max(1).sum()).argmax(1)
