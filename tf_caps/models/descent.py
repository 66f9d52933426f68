"""The weighted sum of loss terms, and the gradient step that lowers it."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import keras
import tensorflow as tf

Terms = dict[str, tf.Tensor]  # scalars, by the names of a loss's terms
Stakes = Mapping[str, float | tf.Tensor]  # the weight of each term in a loss


class Learner(NamedTuple):
    """An `optimizer` that moves the weights of `networks` to lower the terms in `stakes`."""

    optimizer: keras.optimizers.Optimizer
    networks: Sequence[keras.Layer]
    stakes: Stakes = MappingProxyType({"loss": 1.0})

    @property
    def weights(self) -> list[keras.Variable]:
        return [weight for network in self.networks for weight in network.trainable_weights]


def weighted_sum(terms: Terms, stakes: Stakes) -> tf.Tensor:
    """Of the terms that have both a value and a stake."""
    return tf.add_n([stakes[name] * terms[name] for name in stakes if name in terms] or [0.0])


def descend(compute: Callable[[], Terms], learners: Sequence[Learner]) -> Terms:
    """Moves each learner with a stake in the terms, against the others as they were before."""
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
    with tf.GradientTape(persistent=len(learners) > 1) as tape:
        terms = compute()
        moving = [each for each in learners if terms.keys() & each.stakes]
        # Optimisers add up the replicas' gradients.
        shares = [
            each.optimizer.scale_loss(weighted_sum(terms, each.stakes) / replicas)
            for each in moving
        ]
    gradients = list(map(tape.gradient, shares, (each.weights for each in moving)))
    for learner, own in zip(moving, gradients, strict=True):
        # A term that the config switches off leaves some weights without a gradient.
        pairs = zip(own, learner.weights, strict=True)
        if moved := [pair for pair in pairs if pair[0] is not None]:
            learner.optimizer.apply_gradients(moved)
    return terms
