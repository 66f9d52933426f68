"""The terms that keep one shape from being shared out among several capsules."""

import tensorflow as tf


def lone_point(presence: tf.Tensor, wins: tf.Tensor) -> tf.Tensor:
    """Switches on capsules that win two points or more, and switches off those that win one.

    `presence` and `wins`, a count of points, are [B,K]. This is the released model's term.
    """
    wanted = tf.where(wins > 1.5, presence, 1 - presence)
    surprise = -tf.math.log(tf.maximum(wanted, 1e-7))
    return tf.reduce_mean(tf.reduce_sum(tf.where(wins > 0.5, surprise, 0.0), 1))


def capsule_count(mass: tf.Tensor, num_points: tf.Tensor, num_votes: int) -> tf.Tensor:
    """Asks a set to share its points evenly among the fewest capsules that can hold them.

    `mass` [B,K] is each capsule's summed responsibility for a set's `num_points` [B] points.
    Its entropy is the log of the number of capsules in use. This term is an extension.
    """
    shares = mass / (tf.reduce_sum(mass, 1, keepdims=True) + 1e-8)
    entropy = -tf.reduce_sum(shares * tf.math.log(tf.maximum(shares, 1e-16)), 1)
    fewest = tf.maximum(tf.math.ceil((num_points - 0.5) / num_votes), 1.0)
    return tf.reduce_mean(tf.square(entropy - tf.math.log(fewest)))
