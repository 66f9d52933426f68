"""The terms of a labeller's loss. `seeds` are given in training alone."""

from typing import TypeAlias

import keras
import tensorflow as tf

from tf_caps.layers.labels import label_losses
from tf_caps.layers.replicas import uniform_noise
from tf_caps.models.base import Tensors
from tf_caps.models.descent import Stakes
from tf_caps.models.mlcr.config import LabellerConfig

_USUAL_FACES = 1000
_RAMPED = ("coregularization", "consistency")

Seeds: TypeAlias = keras.random.SeedGenerator | None


def supervised(
    config: LabellerConfig, logits: tf.Tensor, labels: tf.Tensor, seeds: Seeds
) -> tf.Tensor:
    """The mean loss of views' `logits` [V,B,C]. Only training is balanced, and so random."""
    labels = tf.cast(labels, tf.float32)
    weights = tf.ones_like(labels)
    if seeds is not None:
        noise = uniform_noise(labels, 1.0, seeds)
        weights = label_losses.selective_weights(labels, config.balance, noise, config.positive_cap)
    if config.label_reduction == "mean":
        weights /= len(config.label_names)
    return tf.reduce_mean(
        [label_losses.balanced_cross_entropy(view, labels, weights) for view in tf.unstack(logits)]
    )


def pseudo_label(
    config: LabellerConfig, logits: tf.Tensor, batch: Tensors, seeds: Seeds
) -> tf.Tensor:
    """Of `logits` [V,B,R,C], each view against its own targets."""
    if "pseudo_labels" not in batch:
        return tf.zeros(())
    count = len(config.label_names)
    logits = tf.reshape(logits, [2, 1, -1, count])
    labels = tf.reshape(batch["pseudo_labels"], [-1, 2, count])
    return tf.reduce_mean(
        [supervised(config, logits[view], labels[:, view], seeds) for view in range(2)]
    )


def disagreement(by_view: list[tf.Tensor], targets: tf.Tensor) -> tf.Tensor:
    """Draws the logits [B,C] of each view to the same `targets` [B,C]."""
    return tf.reduce_mean([tf.nn.sigmoid_cross_entropy_with_logits(targets, x) for x in by_view])


def consistency(student: tf.Tensor, teacher: tf.Tensor) -> tf.Tensor:
    """Of two views' logits [B,C]."""
    return tf.reduce_mean(tf.square(tf.sigmoid(student) - tf.stop_gradient(tf.sigmoid(teacher))))


def decay(config: LabellerConfig, classifiers: tf.Tensor, batch: Tensors) -> tf.Tensor:
    """Of `classifiers` [V,C,D+1]. As a prior does, it counts for less the more faces there are."""
    faces = tf.reduce_mean(batch.get("labelled", float(config.labelled or _USUAL_FACES)))
    return tf.reduce_sum(tf.square(classifiers[..., :-1])) / (2 * classifiers.shape[0] * faces)


def ramped(weights: Stakes, progress: tf.Tensor) -> Stakes:
    """The terms by which views teach each other count in full at a `progress` of 1."""
    ramp = tf.exp(-5 * tf.square(1 - progress))
    return {name: weight * ramp if name in _RAMPED else weight for name, weight in weights.items()}
