"""Our extension: the two likelihoods, and the mutual information between two views of one kind.

loss = - log p(image | parts) - log p(poses of the parts | votes) + deformation
       - I(capsule of the first view; capsule of the second), in each group of capsules
       - the same in finer groups, which serve only to enrich the features
"""

import tensorflow as tf

from tf_caps.layers.augmentation.views import RandomView
from tf_caps.layers.capsules.capsule_losses import group_information
from tf_caps.models.base import Tensors, Terms
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.object_layer import ObjectLayer, Objects
from tf_caps.models.scae.objectives import sparsity

_LIGHT = 0.3  # the share of each distortion that the first view gets


def weights(config: ScaeConfig) -> dict[str, float]:
    """Of the terms of an object layer. The presets leave those of sparsity at 0."""
    return sparsity.weights(config) | {
        "information": config.information_weight,
        "fine_information": config.information_weight if config.fine_groups else 0.0,
    }


def paired_views(distort: RandomView, pairs: Tensors) -> tf.Tensor:
    """[2B,H,W,C]: each "image" lightly distorted, and after it its "partner" fully distorted."""
    first, second = distort(pairs["image"], strength=_LIGHT), distort(pairs["partner"])
    return tf.reshape(tf.stack([first, second], 1), [-1, *first.shape[1:]])


def terms(layer: ObjectLayer, objects: Objects, stride: int, training: bool) -> Terms:
    """Of the `objects` in `paired_views`. The likelihood takes every `stride`th view."""
    config = layer.config
    # The likelihood would hold a new group at equal presences, where it learns nothing.
    held = objects._replace(presence=tf.stop_gradient(objects.presence))
    account = layer.explain(layer.thin(held, stride), training)
    groups = {"information": tf.reshape(objects.presence, [-1, *config.group_shape])}
    if config.fine_groups:
        groups["fine_information"] = layer.fine_choices(objects)
    shared = {name: -tf.reduce_mean(between_views(groups[name], config)) for name in groups}
    return sparsity.judged(account, config) | shared


def between_views(choices: tf.Tensor, config: ScaeConfig) -> tf.Tensor:
    """The information [G] of `choices` [2B,G,C], whose consecutive rows are one pair's views."""
    first, second = tf.unstack(tf.reshape(choices, [-1, 2, *choices.shape[1:]]), axis=1)
    return group_information(first, second, config.balance, config.balance_by_view)
