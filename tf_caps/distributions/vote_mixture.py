"""The poses of parts, given the votes of object capsules."""

import tensorflow as tf

from tf_caps.distributions.base import TensorLike, distribution_method, tfd
from tf_caps.distributions.components import Components, log_normal
from tf_caps.distributions.votes import Explanation, MixtureOfVotes, explain
from tf_caps.ops.reference import safe_log


class VoteMixture(MixtureOfVotes):
    """M part poses, each drawn from the votes that K object capsules cast for that part.

    Part m picks capsule k with probability proportional to `presence[k, m]`, then lies at
    `votes[k, m]` plus Gaussian noise. The event shape is [M,D]. This is the object decoder's
    output in Stacked Capsule Autoencoders (Kosiorek et al., 2019), which trains on `explain`.

    Args:
        votes: [..., K,M,D].
        scales: [..., K,M], standard deviations.
        presence: [..., K,M], in [0, 1]. A part with no vote present weights all alike.
    """

    @distribution_method
    def explain(
        self,
        poses: TensorLike,
        part_presence: TensorLike,
        normalize: bool = False,
        dummy: bool = True,
    ) -> Explanation:
        """The training score Σ_m d_m log(Σ_k g_km + 1e-4), where g is presence times density.

        Args:
            poses: [..., M,D].
            part_presence: [..., M], the weights d.
            normalize: Divide each part's likelihood by the total weight of all K·M votes and the
                dummy, as the paper does and its released code does not. Changes only the score.
            dummy: Include a component of weight 0.01 and constant density 0.01, the 1e-4 above.

        Returns:
            `score` [...], `responsibilities` [..., K,M] and `log_joint` = log g [..., K,M].
        """
        poses, part_presence = self._observe(
            poses=(poses, ("M", "D")), part_presence=(part_presence, ("M",))
        )
        votes, scales, presence = self._read()
        log_joint = safe_log(presence) + log_normal(poses[..., None, :, :], votes, scales)
        return explain(
            log_joint,
            part_presence,
            over=-2,
            dummy=dummy,
            normalizing_presence=presence if normalize else None,
        )

    @distribution_method
    def posterior_marginal(self, poses: TensorLike) -> tfd.Categorical:
        """Which of the K capsules produced each of `poses` [..., M,D]; batch shape [..., M]."""
        return tfd.Categorical(logits=self._log_joint(poses))

    def _log_prob(self, poses: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.reduce_logsumexp(self._log_joint(poses), -1), -1)

    def _log_joint(self, poses: TensorLike) -> tf.Tensor:
        (poses,) = self._observe(poses=(poses, ("M", "D")))
        return self._components().log_joint(poses)

    def _components(self) -> Components:
        votes, scales, presence = self._read()
        return Components(
            logits=tf.linalg.matrix_transpose(safe_log(presence)),
            means=tf.einsum("...kmd->...mkd", votes),
            scales=tf.linalg.matrix_transpose(scales),
        )

    def _event_shape(self) -> tf.TensorShape:
        sizes = self._axis_sizes()
        return tf.TensorShape([sizes.get("M"), sizes.get("D")])

    def _event_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self.votes)[-2:]
