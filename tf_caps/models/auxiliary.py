"""Trains the networks that learn apart from a model's steps, such as a judge of edits."""

from collections.abc import Callable

import keras
import tensorflow as tf
from tqdm import tqdm

from tf_caps.data.batching import untuned
from tf_caps.models.descent import Learner, descend
from tf_caps.models.optimizers import cosine_rate


def train_helper(
    title: str,
    network: keras.Layer,
    loss: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    batches: tf.data.Dataset,
    steps: int,
    learning_rate: float,
    weight_decay: float | None = None,
) -> None:
    """Adam lowers the `loss` of pairs, as `index_batches` gives, at a rate that falls to 0."""
    adam = keras.optimizers.Adam(cosine_rate(learning_rate, steps), weight_decay=weight_decay)
    adam.build(network.trainable_weights)

    @tf.function(autograph=False)
    def learn(step: tf.Tensor, rows: tf.Tensor) -> None:
        descend(lambda: {"loss": loss(step, rows)}, [Learner(adam, [network])])

    for batch in tqdm(untuned(batches.take(steps)), title, steps, False, disable=None, delay=1):
        learn(*batch)
