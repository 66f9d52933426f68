"""The paper's objective: two likelihoods, and terms that make few capsules answer for an image.

loss = - log p(image | parts) - log p(poses of the parts | votes) + deformation
       + prior_within + prior_between + posterior_within + posterior_between
"""

import tensorflow as tf

from tf_caps.layers.capsules import capsule_losses
from tf_caps.models.base import Terms
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.object_layer import Account, ObjectLayer, Objects


def weights(config: ScaeConfig) -> dict[str, float]:
    """Of the terms of an object layer."""
    return {
        "parts": config.parts_weight,
        "deformation": config.deformation_weight,
        "prior_within": config.prior_within_weight,
        "prior_between": config.prior_between_weight,
        "posterior_within": config.posterior_within_weight,
        "posterior_between": config.posterior_between_weight,
    }


def terms(layer: ObjectLayer, objects: Objects, stride: int, training: bool) -> Terms:
    """On every `stride`th image."""
    return judged(layer.explain(layer.thin(objects, stride), training), layer.config)


def judged(account: Account, config: ScaeConfig) -> Terms:
    """The votes explain the parts; few capsules are on in an image, and all take turns."""
    return {
        "parts": -tf.reduce_mean(account.explanation.score),
        "deformation": tf.reduce_mean(account.votes["deformation"]),
        "prior_within": capsule_losses.prior_within(account.prior, config.num_clusters),
        "prior_between": capsule_losses.prior_between(account.prior, config.num_clusters),
        "posterior_within": capsule_losses.posterior_within(account.posterior),
        "posterior_between": capsule_losses.posterior_between(account.posterior),
    }
