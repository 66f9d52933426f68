"""The constellation autoencoder."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_caps.data.constellations import PointData, PointSets
from tf_caps.distributions import ConstellationMixture
from tf_caps.distributions.votes import Explanation
from tf_caps.errors import UsageError
from tf_caps.layers.capsules import capsule_losses
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.ccae import losses
from tf_caps.models.ccae.agreement import AgreementCapsules
from tf_caps.models.ccae.config import ENCODERS, AgreementConfig, CcaeConfig
from tf_caps.models.ccae.curriculum import RandomSets
from tf_caps.models.ccae.transformer import TransformerCapsules
from tf_caps.models.fit_data import FitData
from tf_caps.models.variants import chosen_kind

# The prior terms want each capsule in one set of this many, as each synthetic shape is.
_SETS_PER_APPEARANCE = 2
# Points are in other units if most lie this many radii away, or all fit in this share of one.
_FARTHEST, _SMALLEST = 2.0, 0.01
_SAMPLED_SETS = 5000


@keras.saving.register_keras_serializable("tf_caps")
class ConstellationAutoencoder(ConfiguredModel[CcaeConfig | AgreementConfig]):
    """Groups the points of a set into K objects of up to M points.

    Takes a dict of "points" [B,P,2] and "presence" [B,P], which is 0 for padding and otherwise 1.
    Returns "capsule" [B,P], each point's capsule or -1 for padding; "capsule_presence" [B,K];
    "votes" [B,K,M,2] in the points' units, with "vote_presence" [B,K,M]; and "score" [B], that of
    `ConstellationMixture.explain`.
    """

    model_name = "ccae"

    @classmethod
    def config_type_of(cls, settings: Mapping[str, Any]) -> type[Any]:
        return chosen_kind("encoder", ENCODERS, settings)

    def __init__(self, config: CcaeConfig | AgreementConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        if isinstance(config, AgreementConfig):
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

    def call(self, sets: Mapping[str, tf.Tensor]) -> Tensors:
        presence, capsules, explanation = self._explain(sets, training=False)
        return {
            "capsule": tf.where(presence > 0, _winners(explanation), -1),
            "capsule_presence": capsules["presence"],
            "votes": capsules["votes"] * self.radius + self.center,
            "vote_presence": capsules["vote_presence"],
            "score": explanation.score,
        }

    def check_inputs(self, given: Any) -> None:
        for sets in given if isinstance(given, list) else [given]:
            is_whole = isinstance(sets, Mapping) and {"points", "presence"} <= sets.keys()
            if is_whole and tf.executing_eagerly():
                self.require_same_units(np.asarray(sets["points"]), np.asarray(sets["presence"]))

    def require_same_units(
        self, points: np.ndarray, presence: np.ndarray, name: str = "The input"
    ) -> None:
        """Refuses `points` [n,P,2] that cannot be in the units of the config's `frame`."""
        offsets = (points[presence > 0] - self.center) / self.radius
        if len(offsets) and (
            np.median(np.abs(offsets).max(1)) > _FARTHEST
            or 0 < np.ptp(offsets, 0).max() < _SMALLEST
        ):
            x, y = self.center
            raise UsageError(
                f"{name} seems to have other units than the model, whose points lie within "
                f"{self.radius:g} of ({x:g}, {y:g}). Convert them, or train with their own frame."
            )

    def before_fit(self, x: FitData) -> list[keras.callbacks.Callback]:
        """Restarts the search at the steps at which a training does."""
        if not isinstance(self.config, AgreementConfig):
            return []
        given, _ = x.sample(_SAMPLED_SETS)
        sets = PointSets(*(given[key].astype(np.float32) for key in ("points", "presence")))
        curriculum = RandomSets(self, PointData("fit", sets, sets, sets))
        due = [step for step in curriculum.milestones if step >= int(self.optimizer.iterations)]

        def restart(batch: int, logs: Any) -> None:
            if due and due[0] <= int(self.optimizer.iterations):
                curriculum.at_milestone(due.pop(0))

        return [keras.callbacks.LambdaCallback(on_train_batch_begin=restart)]

    def default_optimizer(self) -> keras.optimizers.Optimizer:
        optimizer = super().default_optimizer()
        optimizer.global_clipnorm = self.config.clip_norm
        return optimizer

    def term_weights(self) -> dict[str, float]:
        """The term "points" is minus their score."""
        names = ("deformation", "prior_within", "prior_between", "lone_point", "capsule_count")
        return {"points": 1.0} | {name: getattr(self.config, f"{name}_weight", 0) for name in names}

    def unweighted_terms(self, batch: Any, training: bool) -> Terms:
        config = self.config
        presence, capsules, explanation = self._explain(batch, training)
        prior = tf.reduce_max(capsules["vote_presence"], -1)
        mass = tf.reduce_sum(explanation.responsibilities * presence[:, None, None], [2, 3])
        won = tf.one_hot(_winners(explanation), config.num_capsules) * presence[..., None]
        return {
            "points": -tf.reduce_mean(explanation.score),
            "deformation": tf.reduce_mean(capsules.get("deformation", 0.0)),
            "prior_within": capsule_losses.prior_within(prior, _SETS_PER_APPEARANCE),
            "prior_between": capsule_losses.prior_between(prior, _SETS_PER_APPEARANCE),
            "lone_point": losses.lone_point(capsules["presence"], tf.reduce_sum(won, 1)),
            "capsule_count": losses.capsule_count(
                mass, tf.reduce_sum(presence, 1), config.num_votes
            ),
        }

    def _explain(
        self, sets: Mapping[str, tf.Tensor], training: bool
    ) -> tuple[tf.Tensor, Tensors, Explanation]:
        if not isinstance(sets, Mapping) or not {"points", "presence"} <= sets.keys():
            raise UsageError('This model takes a dict of "points" [B,P,2] and "presence" [B,P].')
        points, presence = (tf.cast(sets[key], tf.float32) for key in ("points", "presence"))
        points = tf.where(presence[..., None] > 0, (points - self.center) / self.radius, 0.0)
        capsules = self.capsules(points, presence, training=training)
        mixture = ConstellationMixture(
            capsules["votes"], capsules["scales"], capsules["vote_presence"]
        )
        return presence, capsules, mixture.explain(points, presence)


def _winners(explanation: Explanation) -> tf.Tensor:
    """[B,P]: the capsule that owns the vote with the largest presence times density."""
    return tf.argmax(tf.reduce_max(explanation.log_joint, 2), 1, output_type=tf.int32)
