"""Starts the capsules of the paper's objective near a good optimum, without labels.

Left alone, capsules take their first images by chance, and sparsity then holds them there, often
astride two classes. So the parts learn first. Their encoder soon puts the images of a class next to
each other, and its graph of neighbours is cut into kinds. Each kind is dealt its share of the
capsules, and for a while only those may explain its images. Then all are free.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_caps.clustering.neighbors import nearest
from tf_caps.clustering.partition import partition
from tf_caps.clustering.projection import directions, discounting
from tf_caps.data import Split, index_batches
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.inference import collect, sample
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import distortions

_DISTORTED_IMAGES = 4000
# Among more, a rare style such as the crossed 7 links only to itself, and joins a kind by chance.
_LINKED_IMAGES = 15_000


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
        if not step == self.first < self.last:
            return
        config, few = self.config, sample(self.images, _DISTORTED_IMAGES)
        distort = distortions(config, margin=config.canvas_margin, seed=config.seed)

        def codes(images: Split, view: Callable[[tf.Tensor], tf.Tensor]) -> np.ndarray:
            return collect(lambda batch: self.model.parts_of(view(batch)), images)["summary"]

        # Otherwise the graph would part upright 1s from slanted ones sooner than 4s from 9s.
        scale = discounting(codes(few, distort) - codes(few, distort))
        points = directions(codes(self.images, self.model.on_canvas) @ scale)
        linked = np.random.default_rng(config.seed).permutation(points)[:_LINKED_IMAGES]
        kinds = partition(linked, self.count, config.seed)[0]
        self.kinds.assign(kinds[nearest(points, linked, 1)[:, 0]].astype("int32"))
