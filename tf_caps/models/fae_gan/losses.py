"""The cross-entropy of attributes, some of which may be unknown."""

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
