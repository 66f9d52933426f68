"""Finds groups of capsules that are stuck, without labels, and lets them try again.

A stuck group has merged two classes and split a third. Pairs cross the split, so its mutual
information is lower than that of a group that is right.
"""

import logging
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import Tensors

logger = logging.getLogger(__name__)

# How far, in nats, a group may lag behind the best.
_TOLERANCE = 0.02


def restart_weak_groups(
    model: StackedCapsuleAutoencoder, pairs: tf.data.Dataset, seed: Sequence[int]
) -> None:
    """Draws new presence weights for the groups that do worse on `pairs` than the best one."""
    config, random = model.config, np.random.default_rng(seed)

    @tf.function(autograph=False)
    def presences(batch: Tensors) -> list[tf.Tensor]:
        views = tf.stack([batch["image"], batch["partner"]], 1)
        canvas = model.on_canvas(tf.reshape(views, [-1, *config.shape]))
        levels = model.climb(model.part_encoder(canvas, training=False))
        return [objects.presence for _, objects in levels]

    by_layer = zip(*map(presences, pairs), strict=True)
    for layer, pieces in zip(model.object_layers, by_layer, strict=True):
        information = layer.group_information(tf.concat(pieces, 0), config.num_clusters).numpy()
        logger.debug("Information of each group: %s", information)
        weak = np.repeat(information < information.max() - _TOLERANCE, config.num_clusters)
        kernel, bias = (weight.numpy() for weight in layer.presence_weights())
        kernel[weak] = random.normal(0, kernel.shape[1] ** -0.5, kernel[weak].shape)
        bias[weak] = 0
        layer.set_presence_weights(kernel, bias)
