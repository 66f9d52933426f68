"""Our extension: the two likelihoods, and the mutual information between two views of one kind.

loss = - log p(image | parts) - log p(poses of the parts | votes) + deformation
       - I(capsule of the first view; capsule of the second), in each group of capsules
       - the same in finer groups, which serve only to enrich the features
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import tensorflow as tf

from tf_caps.layers.capsules.capsule_losses import group_information
from tf_caps.models.base import Tensors, Terms
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.object_layer import ObjectLayer, Objects, every
from tf_caps.models.scae.objectives import sparsity

if TYPE_CHECKING:
    from tf_caps.models.scae.model import StackedCapsuleAutoencoder


def weights(config: ScaeConfig) -> dict[str, float]:
    """Of the terms of an object layer. The presets leave those of sparsity at 0."""
    return sparsity.weights(config) | {
        "information": config.information_weight,
        "fine_information": config.information_weight if config.fine_groups else 0.0,
    }


def terms(model: StackedCapsuleAutoencoder, batch: Tensors, training: bool) -> Terms:
    config = model.config
    first = model.random_view(batch["image"], strength=config.light_view)
    second = model.random_view(batch["partner"])
    canvas = tf.reshape(tf.stack([first, second], 1), [-1, *config.canvas_shape])
    parts = model.part_encoder(canvas, training=training)
    stride = 2 * config.likelihood_stride  # the likelihoods take first views only

    def object_terms(layer: ObjectLayer, objects: Objects) -> Terms:
        # The likelihood would hold a new group at equal presences, where it learns nothing.
        held = objects._replace(presence=tf.stop_gradient(objects.presence))
        account = layer.explain(layer.thin(held, stride), training)
        groups = {"information": tf.reshape(objects.presence, [-1, *config.group_shape])}
        if config.fine_groups:
            groups["fine_information"] = layer.fine_choices(objects)
        shared = {name: -tf.reduce_mean(between_views(groups[name], config)) for name in groups}
        return sparsity.judged(account, config) | shared

    image = model.image_term(every(stride, parts), canvas[::stride])
    return {"image": image} | model.object_terms(parts, object_terms, training)


def between_views(choices: tf.Tensor, config: ScaeConfig) -> tf.Tensor:
    """The information [G] of `choices` [2B,G,C], whose consecutive rows are one pair's views."""
    first, second = tf.unstack(tf.reshape(choices, [-1, 2, *choices.shape[1:]]), axis=1)
    return group_information(first, second, config.balance, config.balance_by_view)
