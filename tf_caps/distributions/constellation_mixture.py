"""Points, given the votes of object capsules."""

import tensorflow as tf

from tf_caps.distributions.base import TensorLike, distribution_method, tfd
from tf_caps.distributions.components import Components, log_normal
from tf_caps.distributions.votes import Explanation, MixtureOfVotes, explain
from tf_caps.ops.reference import safe_log


class ConstellationMixture(MixtureOfVotes):
    """One point, drawn from any of the M votes of any of K capsules.

    Unlike in `VoteMixture`, a vote is not tied to one observation: all points of a scene share
    this mixture. The event shape is [D]; `tfd.Sample(mixture, P)` is a scene of P points. This is
    the output of the constellation autoencoder (Kosiorek et al., 2019), which trains on `explain`.

    Args:
        votes: [..., K,M,D].
        scales: [..., K,M], standard deviations.
        presence: [..., K,M], in [0, 1]. A vote's probability is proportional to it.
    """

    @distribution_method
    def explain(
        self, points: TensorLike, point_presence: TensorLike, dummy: bool = True
    ) -> Explanation:
        """The training score Σ_p d_p log[(Σ_km g_kmp + 1e-4) / (Σ_km presence_km + 0.01)].

        Args:
            points: [..., P,D], a scene for each member of the batch.
            point_presence: [..., P], the weights d.
            dummy: Include a component of weight 0.01 and constant density 0.01. Without it the
                score is the sum of the points' `log_prob`, weighted by d.

        Returns:
            `score` [...], `responsibilities` [..., K,M,P] and `log_joint` [..., K,M,P], which is
            log g, the log of presence times density.
        """
        points, point_presence = self._observe(
            points=(points, ("P", "D")), point_presence=(point_presence, ("P",))
        )
        votes, scales, presence = self._read()
        log_joint = safe_log(presence)[..., None] + log_normal(
            points[..., None, None, :, :], votes[..., None, :], scales[..., None]
        )
        return explain(
            log_joint, point_presence, over=(-3, -2), dummy=dummy, normalizing_presence=presence
        )

    @distribution_method
    def posterior_marginal(self, point: TensorLike) -> tfd.Categorical:
        """Which vote produced `point` [..., D]. Vote m of capsule k is class k·M + m."""
        return tfd.Categorical(logits=self._log_joint(point))

    def _log_prob(self, point: tf.Tensor) -> tf.Tensor:
        return tf.reduce_logsumexp(self._log_joint(point), -1)

    def _log_joint(self, point: TensorLike) -> tf.Tensor:
        (point,) = self._observe(point=(point, ("D",)))
        return self._components().log_joint(point)

    def _components(self) -> Components:
        votes, scales, presence = self._read()
        return Components(
            logits=_join_capsules(safe_log(presence)[..., None])[..., 0],
            means=_join_capsules(votes),
            scales=_join_capsules(scales[..., None])[..., 0],
        )

    def _event_shape(self) -> tf.TensorShape:
        return tf.TensorShape([self._axis_sizes().get("D")])

    def _event_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self.votes)[-1:]


def _join_capsules(values: tf.Tensor) -> tf.Tensor:
    """[..., K,M,D] to [..., K·M,D]."""
    shape = tf.shape(values)
    return tf.reshape(values, tf.concat([shape[:-3], [shape[-3] * shape[-2], shape[-1]]], 0))
