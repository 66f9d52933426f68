"""The constellation autoencoder."""

from collections.abc import Mapping
from typing import Any, ClassVar

import keras
import tensorflow as tf

from tf_caps.distributions import ConstellationMixture
from tf_caps.distributions.votes import Explanation
from tf_caps.errors import UsageError
from tf_caps.layers.capsules import capsule_losses
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.ccae import losses
from tf_caps.models.ccae.agreement import AgreementCapsules
from tf_caps.models.ccae.config import CcaeConfig
from tf_caps.models.ccae.transformer import TransformerCapsules

# The prior terms want each capsule in one scene of this many, as each synthetic shape is.
_SCENES_PER_APPEARANCE = 2


@keras.saving.register_keras_serializable("tf_caps")
class ConstellationAutoencoder(ConfiguredModel[CcaeConfig]):
    """Groups the points of a scene into K objects of up to M points.

    Takes a dict of "points" [B,P,2] and "presence" [B,P], which is 0 for padding and otherwise 1.
    Returns "capsule" [B,P], each point's capsule or -1 for padding; "capsule_presence" [B,K];
    "votes" [B,K,M,2] in the points' units, with "vote_presence" [B,K,M]; and "score" [B], that of
    `ConstellationMixture.explain`.
    """

    config_type: ClassVar[type[Any]] = CcaeConfig
    model_name = "ccae"

    def __init__(self, config: CcaeConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        if config.encoder == "agreement":
            self.capsules = AgreementCapsules(
                config.num_capsules, config.num_votes, name="capsules"
            )
        else:
            self.capsules = TransformerCapsules(config, name="capsules")
        x, y, self.radius = config.frame or (0.0, 0.0, 1.0)
        self.center = (x, y)

    def build(self, input_shape: Any = None) -> None:
        """Creates every weight. None depends on the number of points."""
        with tf.init_scope():
            self.capsules(tf.zeros((1, 2, 2)), tf.ones((1, 2)))

    def call(self, scenes: Mapping[str, tf.Tensor]) -> Tensors:
        presence, capsules, explanation = self._explain(scenes, training=False)
        return {
            "capsule": tf.where(presence > 0, _winners(explanation), -1),
            "capsule_presence": capsules["presence"],
            "votes": capsules["votes"] * self.radius + self.center,
            "vote_presence": capsules["vote_presence"],
            "score": explanation.score,
        }

    def default_optimizer(self) -> keras.optimizers.Optimizer:
        optimizer = super().default_optimizer()
        optimizer.global_clipnorm = self.config.clip_norm
        return optimizer

    def term_weights(self) -> dict[str, float]:
        return self.config.term_weights()

    def unweighted_terms(self, batch: Any, training: bool) -> Terms:
        config = self.config
        presence, capsules, explanation = self._explain(batch, training)
        prior = tf.reduce_max(capsules["vote_presence"], -1)
        mass = tf.reduce_sum(explanation.responsibilities * presence[:, None, None], [2, 3])
        won = tf.one_hot(_winners(explanation), config.num_capsules) * presence[..., None]
        return {
            "points": -tf.reduce_mean(explanation.score),
            "deformation": tf.reduce_mean(capsules.get("deformation", 0.0)),
            "prior_within": capsule_losses.prior_within(prior, _SCENES_PER_APPEARANCE),
            "prior_between": capsule_losses.prior_between(prior, _SCENES_PER_APPEARANCE),
            "lone_point": losses.lone_point(capsules["presence"], tf.reduce_sum(won, 1)),
            "capsule_count": losses.capsule_count(
                mass, tf.reduce_sum(presence, 1), config.num_votes
            ),
        }

    def _explain(
        self, scenes: Mapping[str, tf.Tensor], training: bool
    ) -> tuple[tf.Tensor, Tensors, Explanation]:
        if not isinstance(scenes, Mapping) or not {"points", "presence"} <= scenes.keys():
            raise UsageError('This model takes a dict of "points" [B,P,2] and "presence" [B,P].')
        points, presence = (tf.cast(scenes[key], tf.float32) for key in ("points", "presence"))
        points = tf.where(presence[..., None] > 0, (points - self.center) / self.radius, 0.0)
        capsules = self.capsules(points, presence, training=training)
        mixture = ConstellationMixture(
            capsules["votes"], capsules["scales"], capsules["vote_presence"]
        )
        return presence, capsules, mixture.explain(points, presence)


def _winners(explanation: Explanation) -> tf.Tensor:
    """[B,P]: the capsule that owns the vote with the largest presence times density."""
    return tf.argmax(tf.reduce_max(explanation.log_joint, 2), 1, output_type=tf.int32)
