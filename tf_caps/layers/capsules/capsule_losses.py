"""The terms that shape object presences. Sums over the batch span all replicas."""

import tensorflow as tf

from tf_caps.layers.replicas import global_batch_size, global_sum


def prior_within(presence: tf.Tensor, num_classes: int) -> tf.Tensor:
    """Asks each row of `presence` [B,K] to switch on K / num_classes capsules."""
    wanted = presence.shape[1] / num_classes
    return tf.reduce_mean(tf.square(tf.reduce_sum(presence, 1) - wanted))


def prior_between(presence: tf.Tensor, num_classes: int) -> tf.Tensor:
    """Asks each capsule to be on in B / num_classes examples. It grows as B squared."""
    wanted = global_batch_size(presence) / num_classes
    return tf.reduce_mean(tf.square(global_sum(tf.reduce_sum(presence, 0)) - wanted))


def posterior_within(mass: tf.Tensor) -> tf.Tensor:
    """The mean entropy of an example's `mass` [B,K] over capsules."""
    return tf.reduce_mean(_entropy(mass))


def posterior_between(mass: tf.Tensor) -> tf.Tensor:
    """Minus the entropy over capsules of the whole batch's `mass` [B,K]."""
    return -_entropy(global_sum(tf.reduce_sum(mass, 0)))


def group_information(
    first: tf.Tensor, second: tf.Tensor, balance: float = 1.0, by_view: bool = False
) -> tf.Tensor:
    """The mutual information [G] between two views' assignments, each [B,G,C].

    This is the objective of Invariant Information Clustering (Ji et al., 2019). A `balance`
    above 1 weights the marginal entropies more, which pushes clusters towards equal sizes.

    Views that can be told apart earn information by sending one class to two clusters, one for
    each view. Taking the marginals `by_view` makes that a loss.
    """
    pairs = global_sum(tf.einsum("bgi,bgj->gij", first, second)) / global_batch_size(first)
    joint = (pairs + tf.linalg.matrix_transpose(pairs)) / 2
    if by_view:
        marginals = _nats(tf.reduce_sum(pairs, -1)) + _nats(tf.reduce_sum(pairs, -2))
        return balance * marginals - tf.reduce_sum(_nats(joint), -1)
    marginal = tf.reduce_sum(joint, -1)
    return 2 * balance * _nats(marginal) - tf.reduce_sum(_nats(joint), -1)


def _entropy(weights: tf.Tensor) -> tf.Tensor:
    return _nats(weights / (tf.reduce_sum(weights, -1, keepdims=True) + 1e-8))


def _nats(probabilities: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(probabilities * tf.math.log(tf.maximum(probabilities, 1e-16)), -1)
