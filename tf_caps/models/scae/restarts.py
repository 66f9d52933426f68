"""Finds groups of capsules that are stuck, without labels, and frees them.

A stuck group has merged two classes and split a third. Pairs cross the split, so its mutual
information is lower than that of a group that is right.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf
from sklearn.linear_model import Ridge
from sklearn.metrics import pairwise_distances_argmin

from tf_caps.evaluation.clustering import kmeans_centers
from tf_caps.models.base import Tensors
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.object_layer import ObjectLayer
from tf_caps.models.scae.objectives.information import between_views

# How far, in nats, a group may lag behind the best.
_TOLERANCE = 0.02
# Turns a least-squares fit of zeros and ones into confident logits.
_SHARPNESS = 10.0


def restart_weak_groups(
    model: StackedCapsuleAutoencoder, pairs: tf.data.Dataset, seed: Sequence[int]
) -> None:
    """Draws new presence weights for the groups that do worse on `pairs` than the best one."""
    config, random = model.config, np.random.default_rng(seed)
    for layer, presence, _ in _trial(model, pairs):
        information = between_views(presence.reshape(-1, *config.group_shape), config).numpy()
        weak = np.repeat(information < information.max() - _TOLERANCE, config.num_clusters)
        kernel, bias = (weight.numpy() for weight in layer.presence.last_weights(layer.decoder))
        kernel[weak] = random.normal(0, kernel.shape[1] ** -0.5, kernel[weak].shape)
        bias[weak] = 0
        layer.presence.set_last_weights(layer.decoder, kernel, bias)


def correct_weak_groups(model: StackedCapsuleAutoencoder, pairs: tf.data.Dataset) -> None:
    """Gives weak groups the clusters of the best group, or of all together if those are better.

    Groups can share weights only if they read one embedding, so this needs encoder presences.
    """
    size = model.config.num_clusters
    layer, presence, embedding = next(_trial(model, pairs))
    kernel, bias = layer.presence.last_weights(layer.decoder)
    heads = np.c_[kernel, bias].reshape(model.config.num_groups, size, -1)
    inputs = np.c_[embedding, np.ones(len(embedding), "float32")]
    agreed = np.eye(size)[pairwise_distances_argmin(presence, kmeans_centers(presence, size))]
    consensus = Ridge(fit_intercept=False).fit(inputs, _SHARPNESS * agreed).coef_
    candidates = np.array([*heads, consensus], "float32")

    # Hard choices, so that a group is not preferred for being surer of itself.
    choices = np.eye(size, dtype="float32")[np.einsum("nf,gcf->ngc", inputs, candidates).argmax(-1)]
    information = between_views(choices, model.config).numpy()
    heads[information[:-1] < information.max() - _TOLERANCE] = candidates[information.argmax()]
    weights = heads.reshape(len(kernel), -1)
    layer.presence.set_last_weights(layer.decoder, weights[:, :-1], weights[:, -1])


def _trial(
    model: StackedCapsuleAutoencoder, pairs: tf.data.Dataset
) -> Iterator[tuple[ObjectLayer, np.ndarray, np.ndarray]]:
    """Each object layer, with its presences [2n,K] and embeddings [2n,F] for n `pairs`."""

    @tf.function(autograph=False)
    def infer(batch: Tensors) -> list[tuple[tf.Tensor, tf.Tensor]]:
        views = tf.stack([batch["image"], batch["partner"]], 1)
        canvas = model.on_canvas(tf.reshape(views, [-1, *model.config.shape]))
        levels = model.levels(model.part_encoder(canvas, training=False))
        return [(objects.presence, objects.embedding) for _, objects in levels]

    by_layer = zip(*map(infer, pairs), strict=True)
    for layer, pieces in zip(model.objects.stack(), by_layer, strict=True):
        presence, embedding = map(np.concatenate, zip(*pieces, strict=True))
        yield layer, presence, embedding
