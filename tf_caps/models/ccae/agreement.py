"""Capsules that are posed by a search for agreement between votes and points. An extension."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_caps.layers.composite import Composite

_ANCHORS = ((0.0, 0.0), (1.0, 0.0))
_FIRST_SCALE, _LEAST_SCALE = 0.02, 0.002
_FULL_COVER = 0.05  # a point within 2.4 deviations of a vote is set aside altogether
_ON, _OFF = 3.0, -6.0  # logits of a vote's presence


class AgreementCapsules(Composite):
    """K learned rigid shapes of M votes, each placed where it covers most points.

    Two points fix a similarity transform. So every ordered pair of points proposes a pose for
    every capsule, the one that puts its first two votes on that pair. The proposal that covers
    most points is taken, those points are set aside, and the other capsules compete for the rest.
    The choice has no gradient: shapes learn from the likelihood of the chosen poses, as in hard EM.

    Takes points [B,P,2] and their presence [B,P]. Returns what `TransformerCapsules` does, less
    the deformation.
    """

    def __init__(self, num_capsules: int, num_votes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_capsules = num_capsules
        free = (num_capsules, num_votes - len(_ANCHORS))
        self.free_votes = self.add_weight(
            (*free, 2), keras.initializers.RandomNormal(0.5, 0.5), name="free_votes"
        )
        self.vote_logits = self.add_weight(
            free, keras.initializers.Constant(_ON), name="vote_logits"
        )
        # One scale for all, or the anchors, which are always right, would take every point.
        self.log_scale = self.add_weight((), "zeros", name="log_scale")

    def set_shape(self, capsule: int, points: np.ndarray) -> None:
        """Makes 3 to M distinct `points` [n,2] a capsule's shape, and switches spare votes off."""
        places = points @ [1, 1j]
        # Noise on the anchors moves the other votes least if the anchors are far apart.
        first, second = divmod(np.abs(places[:, None] - places).argmax(), len(places))
        free = (np.delete(places, [first, second]) - places[first]) / (
            places[second] - places[first]
        )
        votes, logits = self.free_votes.numpy(), self.vote_logits.numpy()
        votes[capsule, : len(free)] = np.stack([free.real, free.imag], -1)
        logits[capsule] = np.where(np.arange(logits.shape[1]) < len(free), _ON, _OFF)
        self.free_votes.assign(votes)
        self.vote_logits.assign(logits)

    def call(
        self, points: tf.Tensor, presence: tf.Tensor, training: bool = False
    ) -> dict[str, tf.Tensor]:
        layout = tf.concat([tf.tile([_ANCHORS], [self.num_capsules, 1, 1]), self.free_votes], 1)
        weights = tf.pad(tf.sigmoid(self.vote_logits), [[0, 0], [2, 0]], constant_values=1.0)
        scale = _FIRST_SCALE * tf.exp(self.log_scale) + _LEAST_SCALE
        count = points.shape[1]
        firsts, seconds = np.nonzero(~np.eye(count, dtype=bool))
        starts, ends = (tf.gather(points, side, axis=1)[:, None] for side in (firsts, seconds))

        proposals = _posed(layout, starts, ends)
        cover = tf.stop_gradient(_cover(proposals, weights, points, scale))
        chosen, capsule_presence = _choose(cover, presence, firsts, seconds)

        start, end = (tf.matmul(chosen, side[:, 0])[:, :, None] for side in (starts, ends))
        votes = tf.stack(_posed(layout, start, end), -1)[:, :, :, 0]
        vote_presence = capsule_presence[..., None] * weights
        # Anchors never miss, so they would drive the scale to zero however noisy the points are.
        is_anchor = np.arange(weights.shape[1]) < len(_ANCHORS)
        scales = tf.where(is_anchor, tf.stop_gradient(scale), scale)
        return {
            "presence": capsule_presence,
            "votes": votes,
            "scales": scales * tf.ones_like(vote_presence),
            "vote_presence": vote_presence,
        }


def _posed(layout: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The x and y [B,K,M,N] of `layout` [K,M,2], anchored on each of N pairs [B,K or 1,N,2]."""
    along, across = tf.split(layout, 2, axis=-1)
    x, y = tf.unstack(starts[:, :, None], axis=-1)
    dx, dy = tf.unstack((ends - starts)[:, :, None], axis=-1)
    return x + along * dx - across * dy, y + along * dy + across * dx


def _cover(
    proposals: tuple[tf.Tensor, tf.Tensor], weights: tf.Tensor, points: tf.Tensor, scale: tf.Tensor
) -> tf.Tensor:
    """How far each proposal accounts for each point, from 0 to 1, as [B,P,K,N]."""
    point_x, point_y = tf.unstack(points[:, :, None, None], axis=-1)
    cover = 0.0
    for vote in range(weights.shape[1]):
        x, y = (coordinate[:, None, :, vote] for coordinate in proposals)
        distance = tf.math.squared_difference(x, point_x) + tf.math.squared_difference(y, point_y)
        closeness = tf.exp(distance * (-0.5 / scale**2))
        cover = tf.maximum(cover, weights[:, vote, None] * closeness)
    return cover


def _choose(
    cover: tf.Tensor, presence: tf.Tensor, firsts: np.ndarray, seconds: np.ndarray
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each capsule's pair, one-hot [B,K,N], and presence [B,K]: how unexplained that pair was."""
    _, count, capsules, pairs = cover.shape
    cover = tf.reshape(cover, [-1, count, capsules * pairs])
    unexplained, chosen, capsule_presence = presence, tf.zeros([1, capsules, pairs]), 0.0
    for _ in range(capsules):
        is_open = tf.gather(unexplained, firsts, axis=1) * tf.gather(unexplained, seconds, axis=1)
        gain = tf.reshape(tf.matmul(unexplained[:, None], cover), [-1, capsules, pairs])
        taken = tf.reduce_sum(chosen, -1, keepdims=True)
        merit = tf.reshape(gain * is_open[:, None] * (1 - taken) - taken, [-1, capsules * pairs])
        best = tf.one_hot(tf.argmax(merit, -1), capsules * pairs)
        unexplained *= tf.nn.relu(1 - tf.matmul(cover, best[..., None])[..., 0] / _FULL_COVER)
        best = tf.reshape(best, [-1, capsules, pairs])
        chosen += best
        capsule_presence += tf.reduce_sum(best * is_open[:, None], -1)
    return chosen, capsule_presence
