"""Finds groups of capsules that are stuck, without labels, and frees them.

A stuck group has merged two classes and split a third. Pairs cross the split, so its mutual
information is lower than that of a group that is right.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from sklearn.linear_model import Ridge
from sklearn.metrics import pairwise_distances_argmin

from tf_caps.clustering.kmeans import kmeans_centers
from tf_caps.evaluation.clustering import contingency, match_clusters
from tf_caps.models.base import Tensors
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.object_layer import ObjectLayer
from tf_caps.models.scae.objectives.information import between_views

# How far, in nats, a group may lag behind the best.
_TOLERANCE = 0.02
# Turns a least-squares fit of zeros and ones into confident logits.
_SHARPNESS = 10.0


class _Trial(NamedTuple):
    """What a `layer` makes of n pairs. Consecutive rows are one pair's images."""

    layer: ObjectLayer
    codes: tf.Tensor  # [2n,Q,D]
    presence: np.ndarray  # [2n,G,C]
    inputs: np.ndarray  # [2n,K or 1,F], what each capsule's logit is linear in

    def weights(self) -> list[np.ndarray]:
        return [weight.numpy() for weight in self.layer.presence.last_weights(self.layer.decoder)]

    def set_weights(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        self.layer.presence.set_last_weights(self.layer.decoder, kernel, bias)
        self.layer.presence.calibrate(self.layer.decoder, self.codes)


def restart_weak_groups(
    model: StackedCapsuleAutoencoder, pairs: tf.data.Dataset, seed: Sequence[int]
) -> None:
    """Draws new presence weights for the groups that do worse on `pairs` than the best one."""
    config, random = model.config, np.random.default_rng(seed)
    for trial in _trials(model, pairs):
        information = between_views(trial.presence, config).numpy()
        weak = np.repeat(information < information.max() - _TOLERANCE, config.num_clusters)
        kernel, bias = trial.weights()
        kernel[weak] = random.normal(0, kernel.shape[1] ** -0.5, kernel[weak].shape)
        bias[weak] = 0
        trial.set_weights(kernel, bias)


def correct_weak_groups(model: StackedCapsuleAutoencoder, pairs: tf.data.Dataset) -> None:
    """Teaches weak groups the best group's clusters, or those of all together if better."""
    size, trial = model.config.num_clusters, next(_trials(model, pairs))
    together = trial.presence.reshape(len(trial.presence), -1)
    agreed = pairwise_distances_argmin(together, kmeans_centers(together, size))
    # Hard choices, so that a group is not preferred for being surer of itself.
    clusters = np.c_[trial.presence.argmax(-1), agreed]
    choices = np.eye(size, dtype="float32")[clusters]
    information = between_views(choices, model.config).numpy()

    best, (kernel, bias) = information.argmax(), trial.weights()
    for group in np.flatnonzero(information[:-1] < information[best] - _TOLERANCE):
        # Each capsule keeps the cluster that it knows best.
        shared = contingency(clusters[:, group], clusters[:, best], (size, size))
        for capsule, cluster in enumerate(match_clusters(shared), int(group) * size):
            inputs = trial.inputs[:, capsule % trial.inputs.shape[1]]
            fit = Ridge().fit(inputs, _SHARPNESS * choices[:, best, cluster])
            kernel[capsule], bias[capsule] = fit.coef_, fit.intercept_
    trial.set_weights(kernel, bias)


def _trials(model: StackedCapsuleAutoencoder, pairs: tf.data.Dataset) -> Iterator[_Trial]:
    for depth, layer in enumerate(model.objects.stack()):
        encode = tf.function(partial(_codes_and_summary, model, depth), autograph=False)
        codes, summary = (tf.concat(each, 0) for each in zip(*map(encode, pairs), strict=True))
        layer.presence.calibrate(layer.decoder, codes)
        read = layer.presence.read(layer.decoder, codes, summary, training=False)
        presence = np.reshape(layer.decoder.presence(read.logits), (-1, *model.config.group_shape))
        yield _Trial(layer, codes, presence, layer.presence.last_inputs(read).numpy())


def _codes_and_summary(
    model: StackedCapsuleAutoencoder, depth: int, batch: Tensors
) -> tuple[tf.Tensor, tf.Tensor]:
    views = tf.stack([batch["image"], batch["partner"]], 1)
    canvas = model.on_canvas(tf.reshape(views, [-1, *model.config.shape]))
    parts = model.parts_of(canvas)
    layer, objects = model.levels(parts)[depth]
    return layer.encoder(objects.parts), parts["summary"]
