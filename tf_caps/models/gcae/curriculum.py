"""Which capsule is asked to draw each training view, and how that changes in a training."""

import numpy as np
import tensorflow as tf
from scipy.special import softmax

from tf_caps.clustering.descriptors import descriptors
from tf_caps.clustering.partition import LINKS, NEIGHBORS, partition
from tf_caps.data import Split, index_batches
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.gcae import start
from tf_caps.models.gcae.networks import CapsuleNetworks
from tf_caps.models.gcae.rehearsal import rehearse
from tf_caps.models.gcae.score import Candidates
from tf_caps.models.gcae.viewing import BATCH, cleared
from tf_caps.scenes.objective import TEMPERATURE

# The shares of the steps at which views may change kind.
_SORT_AT = (0.3, 0.45, 0.6, 0.8)
# A view leaves its kind only for one that scores this much higher, or noise would move it.
_LOYALTY = 5.0
_MOST_REHEARSED = 20_000


class SortedViews(Curriculum):
    """Hard expectation-maximisation. Steps teach the capsules, and milestones sort the views."""

    def __init__(self, model: CapsuleNetworks, views: Split) -> None:
        self.model, self.views, self.config = model, views, model.config
        self.milestones = sorted({int(share * self.config.steps) for share in (0, *_SORT_AT, 1)})
        self.kinds = tf.Variable(np.zeros(len(views), "int32"), trainable=False)
        self.neighbors = tf.Variable(np.zeros((len(views), NEIGHBORS), "int32"), trainable=False)
        self.state = {"kinds": self.kinds, "neighbors": self.neighbors}

    def batches(self, start: int) -> tf.data.Dataset:
        kinds = tf.constant(self.kinds.numpy())

        def batch(_: tf.Tensor, rows: tf.Tensor) -> Tensors:
            views = cleared(self.config, self.views.gather(rows))
            return {"view": views, "kind": tf.gather(kinds, rows)}

        rows = index_batches(len(self.views), self.config.batch_size, self.config.seed, start)
        return rows.map(batch).prefetch(2)

    def at_milestone(self, step: int) -> None:
        if step == self.config.steps:
            self._rehearse()
            return
        kinds = self._sorted(self._search()) if step else self._begin()
        self.kinds.assign(kinds)
        start.set_shares(self.model.capsules, kinds)

    def _rehearse(self) -> None:
        config = self.config
        rows = np.random.default_rng(config.seed).permutation(len(self.views))[:_MOST_REHEARSED]
        views, kinds = cleared(config, self.views.read(rows)), self.kinds.numpy()[rows]
        seed = config.seed, config.steps
        rehearse(self.model, config.rehearsal_steps, seed, real=(np.asarray(views), kinds))

    def _begin(self) -> np.ndarray:
        config = self.config
        points = descriptors(self.views)
        kinds, neighbors = partition(points, config.num_clusters, config.seed)
        self.neighbors.assign(neighbors)
        if self.model.capsules.has_kinds:  # --init brought trained capsules
            return self._search().kinds[:, 0]
        start.place_homes(self.model.capsules, self.views, kinds)
        return kinds

    def _search(self) -> Candidates:
        batches = (cleared(self.config, each) for each in self.views.batches(16 * BATCH))
        found = [self.model.in_batches(self.model.search, each, settings=(0,)) for each in batches]
        return Candidates(*map(np.concatenate, zip(*found, strict=True)))

    def _sorted(self, found: Candidates) -> np.ndarray:
        evidence = found.scores + _LOYALTY * (found.kinds == self.kinds.numpy()[:, None])
        if weight := self.config.neighbor_weight:
            beliefs, support = softmax(found.scores / TEMPERATURE, 1), 0.02
            for link, rows in zip(LINKS / LINKS.sum(), self.neighbors.numpy().T, strict=True):
                agrees = found.kinds[:, :, None] == found.kinds[rows, None]
                support = support + link * np.sum(agrees * beliefs[rows, None], 2)
            evidence += weight * TEMPERATURE * np.log(support)
        return found.kinds[np.arange(len(evidence)), evidence.argmax(1)]
