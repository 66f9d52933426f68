"""Loss terms that several methods use."""

from collections.abc import Callable

import tensorflow as tf

#: The level of an attribute whose label is unknown. It adds nothing to a classifier's loss.
UNSURE = 0.5


def as_levels(labels: tf.Tensor) -> tf.Tensor:
    """Labels of 1, 0 or -1 (unknown) as float levels of 1, 0 or `UNSURE`."""
    labels = tf.cast(labels, tf.float32)
    return tf.where(labels < 0, UNSURE, labels)


def cross_entropy(logits: tf.Tensor, levels: tf.Tensor) -> tf.Tensor:
    """The mean over faces and attributes [B,C], in which an unknown one counts as 0."""
    each = tf.nn.sigmoid_cross_entropy_with_logits(levels, logits)
    return tf.reduce_mean(tf.where(levels == UNSURE, 0.0, each))


def gradient_penalty(
    score: Callable[[tf.Tensor], tf.Tensor], real: tf.Tensor, fake: tf.Tensor, mix: tf.Tensor
) -> tf.Tensor:
    """The mean of (|grad score| - 1)^2 at the share `mix` [B] of the way from real to fake."""
    between = tf.stop_gradient(real + mix[:, None, None, None] * (fake - real))
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(between)
        scores = score(between)
    squares = tf.reduce_sum(tf.square(tape.gradient(scores, between)), [1, 2, 3])
    return tf.reduce_mean(tf.square(tf.sqrt(squares + 1e-12) - 1))
