"""Frees the capsules of the paper's objective from a poor optimum, without labels.

Capsules take their first images by chance, and sparsity then holds them there, often astride two
classes. Yet the part encoder soon puts the images of a class next to each other. So the graph of
its neighbours is cut into kinds, and each kind is dealt its share of the capsules. For a while only
those may explain its images. Then all are free again.
"""

import numpy as np
import tensorflow as tf
from scipy.optimize import linear_sum_assignment

from tf_caps.clustering.partition import partition
from tf_caps.clustering.projection import directions
from tf_caps.data import Split, index_batches
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.inference import collect
from tf_caps.models.scae.model import StackedCapsuleAutoencoder


class DealtCapsules(Curriculum):
    """Every image once an epoch, with the capsules that are "allowed" [B,K] to explain it."""

    def __init__(self, model: StackedCapsuleAutoencoder, images: Split) -> None:
        self.model, self.images = model, images
        config = self.config = model.config
        self.first, self.last = (int(share * config.steps) for share in config.deal_between)
        self.milestones = sorted({self.first, self.last})
        self.kinds = tf.Variable(np.zeros(len(images), "int32"), trainable=False)
        self.owners = tf.Variable(np.zeros(config.num_capsules, "int32"), trainable=False)
        self.state = {"kinds": self.kinds, "owners": self.owners}

    def batches(self, start: int) -> tf.data.Dataset:
        kinds, owners = tf.constant(self.kinds.numpy()), self.owners.numpy()
        is_free = not self.first <= start < self.last

        def batch(_: tf.Tensor, rows: tf.Tensor) -> Tensors:
            allowed = (tf.gather(kinds, rows)[:, None] == owners) | is_free
            return {"image": self.images.gather(rows), "allowed": tf.cast(allowed, "float32")}

        rows = index_batches(len(self.images), self.config.batch_size, self.config.seed, start)
        return rows.map(batch).prefetch(2)

    def at_milestone(self, step: int) -> None:
        if step == self.first < self.last:
            found = collect(self._read, self.images)
            count = min(self.config.num_clusters, self.config.num_capsules)
            kinds = partition(directions(found["summary"]), count, self.config.seed)[0]
            self.kinds.assign(kinds.astype("int32"))
            self.owners.assign(dealt(np.eye(count)[kinds].T @ found["posterior"]).astype("int32"))

    def _read(self, images: tf.Tensor) -> Tensors:
        parts = self.model.parts_of(self.model.on_canvas(images))
        return {"summary": parts["summary"], "posterior": self.model.readings(parts)["posterior"]}


def dealt(explained: np.ndarray) -> np.ndarray:
    """The kind [K] of each capsule, in even shares, by the parts that it has `explained` [C,K]."""
    seats = np.arange(explained.shape[1]) % len(explained)
    return seats[linear_sum_assignment(explained[seats].T, maximize=True)[1]]
