"""What the two stages are shown in training."""

import logging
import math
from functools import partial

import numpy as np
import tensorflow as tf

from tf_caps.clustering.neighbors import nearest_others
from tf_caps.clustering.projection import directions
from tf_caps.clustering.uneven import uneven_kinds
from tf_caps.data import Split, index_batches
from tf_caps.data.batching import untuned
from tf_caps.layers.capsules.edges import OrientedEdges
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum
from tf_caps.models.inference import collect, thumbnails
from tf_caps.models.scae.config import PcaeConfig
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import distortions
from tf_caps.models.scae.restarts import correct_weak_groups, restart_weak_groups

logger = logging.getLogger(__name__)

# The share of each distortion in the copies by which uneven kinds are found.
_STRENGTH = 0.7
# The pairs on which groups are compared.
_TRIAL_PAIRS = 4096
# Neighbours are sought within blocks of at most this many images, so the cost grows linearly.
_BLOCK = 60_000


class ShuffledImages(Curriculum):
    """Every image once an epoch."""

    def __init__(self, config: PcaeConfig, images: Split) -> None:
        self.config = config
        self.images = images

    def batches(self, start: int) -> tf.data.Dataset:
        rows = index_batches(len(self.images), self.config.batch_size, self.config.seed, start)
        return rows.map(lambda _, indices: self.images.gather(indices)).prefetch(2)


class NeighborPairs(Curriculum):
    """Each image with one of its neighbours, or with itself until those are first mined.

    Mutual information favours clusters of equal size, so it would split a common kind and merge
    rare ones. If the kinds are clearly uneven, each is therefore shown equally often.
    """

    def __init__(self, model: StackedCapsuleAutoencoder, images: Split) -> None:
        self.model = model
        self.images = images
        config = self.config = model.config
        self.mine_at = self._steps(config.mine_at if config.neighbors else ())
        self.restart_at = self._steps(config.restart_at)
        self.correct_at = self._steps(config.correct_at)
        self.milestones = sorted({0} | self.mine_at | self.restart_at | self.correct_at)
        itself = np.arange(len(images))[:, None].repeat(max(config.neighbors, 1), 1)
        self.neighbors = tf.Variable(itself, trainable=False)
        self.kinds = tf.Variable(np.zeros(len(images), "int32"), trainable=False)  # 0 if even
        self.state = {"neighbors": self.neighbors}
        if config.even_out:
            self.state["kinds"] = self.kinds

    def batches(self, start: int) -> tf.data.Dataset:
        config, neighbors = self.config, tf.constant(self.neighbors.numpy())

        def pair(step: tf.Tensor, rows: tf.Tensor) -> Tensors:
            seed = tf.stack([step, config.seed])
            ranks = tf.random.stateless_uniform(
                tf.shape(rows), seed, 0, neighbors.shape[1], "int64"
            )
            partners = tf.gather_nd(neighbors, tf.stack([rows, ranks], 1))
            partners = tf.ensure_shape(partners, rows.shape)
            return {"image": self.images.gather(rows), "partner": self.images.gather(partners)}

        epoch = tf.constant(self._epoch())
        places = index_batches(len(epoch), config.batch_size, config.seed, start)
        return places.map(lambda step, each: pair(step, tf.gather(epoch, each))).prefetch(2)

    def at_milestone(self, step: int) -> None:
        if step == 0 and self.config.even_out:
            self._find_kinds()
        pairs = untuned(self.batches(step)).take(max(_TRIAL_PAIRS // self.config.batch_size, 1))
        if step in self.correct_at:
            correct_weak_groups(self.model, pairs)
        elif step in self.restart_at:
            restart_weak_groups(self.model, pairs, seed=(self.config.seed, step))
        if step in self.mine_at:
            self._mine(step)

    def _steps(self, shares: tuple[float, ...]) -> set[int]:
        return {int(share * self.config.steps) for share in shares}

    def _find_kinds(self) -> None:
        config = self.config
        distort = partial(distortions(config, seed=config.seed).__call__, strength=_STRENGTH)
        kinds = uneven_kinds(self.images, distort, config.num_clusters, config.seed)
        if kinds is not None:
            sizes = np.bincount(kinds)
            logger.info(
                "The kinds seem uneven, with %d to %d images, so rare ones are shown more often.",
                *(sizes.min(), sizes.max()),
            )
            self.kinds.assign(kinds.astype("int32"))

    def _epoch(self) -> np.ndarray:
        """The rows of each kind, repeated until they are as many as those of the commonest."""
        by_kind = _groups(self.kinds.numpy())
        return np.concatenate([np.resize(rows, max(map(len, by_kind))) for rows in by_kind])

    def _mine(self, step: int) -> None:
        code = self._learned_code if step else self._fixed_code
        found = self.neighbors.numpy()
        blocks = math.ceil(len(found) / _BLOCK)
        # By a fixed code, most neighbours of an image of a rare kind would be of a common one.
        pools = np.zeros(len(found)) if step else self.kinds.numpy()
        for first in range(blocks):  # interleaved, since a folder is often sorted by class
            block = np.arange(first, len(found), blocks)
            codes = collect(code, self.images.subset(block))["code"]
            for own in _groups(pools[block]):
                others = nearest_others(directions(codes[own]), self.config.neighbors)
                found[block[own]] = block[own][others]
        self.neighbors.assign(found)

    def _learned_code(self, images: tf.Tensor) -> Tensors:
        return {"code": self.model.parts_of(self.model.on_canvas(images))["summary"]}

    def _fixed_code(self, images: tf.Tensor) -> Tensors:
        # Shrinking blurs the edges, so that they need not line up exactly.
        if self.config.mine_by == "central_edges":
            images = tf.image.resize(OrientedEdges()(images), (10, 10), antialias=True)
        elif self.config.mine_by == "edges":
            edges = tf.image.resize(OrientedEdges(window=0.5)(images), (6, 6), antialias=True)
            images = tf.sqrt(edges)  # so that one strong outline does not decide
        return {"code": thumbnails(images)}


def _groups(kinds: np.ndarray) -> list[np.ndarray]:
    """The rows of each of `kinds` [n]."""
    return [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
