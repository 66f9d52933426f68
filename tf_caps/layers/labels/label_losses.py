"""Losses for many yes-or-no labels, from Niu et al. (2019).

Labels are [B,C]: 1 present, 0 absent, -1 unknown. Under a `tf.distribute` strategy, counts are
those of the global batch, and the mean of the replicas' losses is the loss of that batch.
"""

import math

import tensorflow as tf
from numpy.typing import ArrayLike

from tf_caps.layers.replicas import all_rows, global_sum

__all__ = [
    "balanced_cross_entropy",
    "coregularization_loss",
    "multi_view_loss",
    "selective_weights",
]

# 0.3 * 10 is just over 3 in float32, and must not be rounded up to 4.
_SLACK = 1e-4


def selective_weights(
    labels: tf.Tensor, shares: ArrayLike, noise: tf.Tensor, cap: float = 1.0
) -> tf.Tensor:
    """Weights [B,C] that balance each label within a batch (selective learning).

    A label's target is its share of its known values. If its positives fall short of that, only
    as many negatives as the target, rounded up, keep their weight.

    Args:
        shares: one for all labels or [C], from 0 (no balance) to 1.
        noise: [B,C], all different. The negatives with the lowest noise are kept.
        cap: the most that scarce positives are weighted up, towards a total of the target.
    """
    present, absent = (tf.cast(tf.equal(labels, value), tf.float32) for value in (1, 0))
    positives, negatives = tf.unstack(global_sum(tf.reduce_sum([present, absent], axis=1)))
    target = tf.cast(shares, tf.float32) * (positives + negatives)
    is_scarce = positives < target - _SLACK

    in_order = tf.sort(all_rows(tf.where(absent > 0, noise, math.inf)), axis=0)
    last = tf.maximum(tf.cast(tf.math.ceil(target - _SLACK), tf.int32) - 1, 0)
    is_kept = noise <= tf.gather(tf.transpose(in_order), last, batch_dims=1)
    raised = tf.minimum(target / tf.maximum(positives, 1), cap)
    balanced = present * raised + absent * tf.cast(is_kept, tf.float32)
    return tf.where(is_scarce, balanced, present + absent)


def balanced_cross_entropy(logits: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Summed over the labels, and averaged over the images that have a known label; else 0."""
    is_known = tf.greater_equal(labels, 0)
    targets = tf.cast(tf.equal(labels, 1), logits.dtype)
    entropies = tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
    total = tf.reduce_sum(tf.where(is_known, weights * entropies, 0))
    images = global_sum(tf.reduce_sum(tf.cast(tf.reduce_any(is_known, axis=1), total.dtype)))
    return total * tf.distribute.get_strategy().num_replicas_in_sync / tf.maximum(images, 1)


def multi_view_loss(first: tf.Tensor, second: tf.Tensor, signed: bool = False) -> tf.Tensor:
    """The mean |cosine| between the rows of two views' classifiers [C,D].

    `signed` drops the absolute value, which makes opposite rows the optimum, not orthogonal ones.
    """
    cosines = tf.reduce_sum(tf.nn.l2_normalize(first, 1) * tf.nn.l2_normalize(second, 1), 1)
    return tf.reduce_mean(cosines if signed else tf.abs(cosines))


def coregularization_loss(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """The mean Jensen-Shannon divergence between two views' logits [B,C], from 0 to ln 2."""
    logits = tf.stack([first, second])
    log_chances = tf.math.log_sigmoid(tf.stack([logits, -logits]))  # [outcome,view,B,C]
    log_mean = tf.reduce_logsumexp(log_chances, axis=1, keepdims=True) - math.log(2)
    return tf.reduce_mean(tf.reduce_sum(tf.exp(log_chances) * (log_chances - log_mean), axis=0))
