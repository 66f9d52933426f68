"""Which capsule is asked to draw each training view, and how that changes in a training."""

import logging

import numpy as np
import tensorflow as tf
from scipy.special import softmax

from tf_caps.clustering.descriptors import descriptors
from tf_caps.clustering.kmeans import fitted_kmeans
from tf_caps.clustering.partition import LINKS, NEIGHBORS, partition
from tf_caps.data import Split, index_batches
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.gcae import start
from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder
from tf_caps.models.gcae.scenes.rehearsal import rehearse
from tf_caps.models.gcae.score import TEMPERATURE, Candidates
from tf_caps.models.gcae.viewing import BATCH, cleared
from tf_caps.models.inference import sample

logger = logging.getLogger(__name__)

# The shares of the steps at which views may change kind. The last reseeds no capsule.
_SORT_AT = (0.3, 0.45, 0.6, 0.8)
# A view leaves its kind only for one that scores this much higher, or noise would move it.
_LOYALTY = 5.0
# A capsule is weak if it draws best, by this lead, less than this part of an equal share.
_CLEAR_LEAD, _WEAK_SHARE = 3.0, 0.03
_MEAN_OF, _MOST_REHEARSED = 500, 20_000


class SortedViews(Curriculum):
    """Hard expectation-maximisation. Steps teach the capsules, and milestones sort the views."""

    def __init__(self, model: GenerativeCapsuleAutoencoder, views: Split) -> None:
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
        if step == 0:
            kinds = self._begin()
        else:
            found = self._search()
            kinds = self._sorted(found)
            if step < self.milestones[-2]:
                reseed(self.model, kinds, found)
        self.kinds.assign(kinds)
        set_shares(self.model, kinds)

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
        if self.model.capsules.log_shares.numpy().any():  # --init brought trained capsules
            return self._search().kinds[:, 0]
        place_homes(self.model, self.views, kinds)
        return kinds

    def _search(self) -> Candidates:
        batches = (cleared(self.config, each) for each in self.views.batches(16 * BATCH))
        found = [self.model.in_batches("search", each, settings=(0,)) for each in batches]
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


def place_homes(model: GenerativeCapsuleAutoencoder, views: Split, kinds: np.ndarray) -> None:
    """Lays each capsule's parts on the mean of the `views` of its kind."""
    homes = model.capsules.homes.numpy()
    for kind in np.unique(kinds):
        members = sample(views.subset(np.flatnonzero(kinds == kind)), _MEAN_OF)
        mean = members.read(np.arange(len(members))).mean(0)
        homes[kind, :, :6] = start.homes_on(mean, model.config.num_parts)
    model.capsules.homes.assign(homes)


def set_shares(model: GenerativeCapsuleAutoencoder, kinds: np.ndarray) -> None:
    sizes = np.bincount(kinds, minlength=model.config.num_clusters) + 1
    model.capsules.log_shares.assign(np.log(sizes / sizes.sum()))


def reseed(model: GenerativeCapsuleAutoencoder, kinds: np.ndarray, found: Candidates) -> None:
    """Makes each weak capsule a copy of a strong one, and divides that one's `kinds` [n] in two."""
    count = model.config.num_clusters
    is_clear = (found.scores[:, 0] - found.scores[:, 1] > _CLEAR_LEAD) & (
        kinds == found.kinds[:, 0]
    )
    needed = np.bincount(kinds[is_clear], minlength=count)
    weak = np.flatnonzero(needed <= _WEAK_SHARE * is_clear.sum() / count)
    # The strongest has the most to gain: many views, and badly drawn.
    burden = np.bincount(kinds, found.scores.max() - found.scores[:, 0], count) * (needed > 3)
    burden[weak] = 0
    for target, source in zip(weak, np.argsort(-burden)[: np.count_nonzero(burden)], strict=False):
        leaving = np.flatnonzero(kinds == target)
        kinds[leaving] = found.kinds[leaving, (found.kinds[leaving, 0] == target).astype(int)]
        members = np.flatnonzero((kinds == source) & (found.kinds[:, 0] == source))
        codes = found.latents[members, 0, : model.config.code_size]
        kinds[members[fitted_kmeans(codes, 2, restarts=1).labels_ == 1]] = target
        model.capsules.copy(int(source), int(target))
        model.guesser.copy(int(source), int(target))
        logger.debug("Capsule %d was weak, and takes half of capsule %d.", target, source)
