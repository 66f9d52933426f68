"""What the two mixtures over the votes of object capsules share."""

import math
from typing import Any, ClassVar, NamedTuple

import tensorflow as tf

from tf_caps.distributions.base import GaussianMixture, Parameter, TensorLike, stored
from tf_caps.distributions.components import Components
from tf_caps.ops.reference import safe_log

# A component that explains everything badly, so that an outlier need not drag a vote towards it.
DUMMY_WEIGHT = 0.01
DUMMY_DENSITY = 0.01


class Explanation(NamedTuple):
    """How well votes explain a set of observations, and which vote explains which.

    Attributes:
        score: The training objective, one number an example. It is not a log-density.
        responsibilities: Each vote's share of each observation. The dummy has the rest.
        log_joint: The log of presence times density, for each vote and observation.
    """

    score: tf.Tensor
    responsibilities: tf.Tensor
    log_joint: tf.Tensor


class MixtureOfVotes(GaussianMixture):
    """K capsules cast M votes each: Gaussians in D dimensions, weighted by their presence."""

    _TENSORS: ClassVar = {
        "votes": Parameter(("K", "M", "D")),
        "scales": Parameter(("K", "M"), "positive"),
        "presence": Parameter(("K", "M"), "unit"),
    }

    votes = stored("votes")
    scales = stored("scales")
    presence = stored("presence")

    def __init__(
        self,
        votes: TensorLike,
        scales: TensorLike,
        presence: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(
            votes=votes,
            scales=scales,
            presence=presence,
            validate_args=validate_args,
            allow_nan_stats=allow_nan_stats,
            name=name or type(self).__name__,
        )

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return cls._tensor_properties()

    def _read(self) -> list[tf.Tensor]:
        return [tf.convert_to_tensor(value) for value in (self.votes, self.scales, self.presence)]

    def _components(self) -> Components:
        raise NotImplementedError

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        return self._components().sample(n, seed)

    def _mean(self) -> tf.Tensor:
        return self._components().mean()

    def _variance(self) -> tf.Tensor:
        return self._components().variance()


def explain(
    log_joint: tf.Tensor,
    observed: tf.Tensor,
    *,
    over: int | tuple[int, ...],
    dummy: bool,
    normalizing_presence: tf.Tensor | None,
) -> Explanation:
    """Sums `log_joint` [..., P] over the axes `over`, and weights the P results by `observed`.

    With `normalizing_presence` [..., K,M], each likelihood is divided by the total weight.
    """
    log_dummy = math.log(DUMMY_WEIGHT * DUMMY_DENSITY)
    # One exponential serves both the log-sum-exp and the responsibilities.
    peak = tf.reduce_max(tf.stop_gradient(log_joint), over, keepdims=True)
    if dummy:
        peak = tf.maximum(peak, log_dummy)
    joint = tf.exp(log_joint - peak)
    total = tf.reduce_sum(joint, over, keepdims=True)
    if dummy:
        total += tf.exp(log_dummy - peak)
    log_likelihood = tf.squeeze(tf.math.log(total) + peak, over)
    if normalizing_presence is not None:
        # Without the dummy's own weight here, switching every vote off would score without limit.
        weight = tf.reduce_sum(normalizing_presence, (-2, -1)) + (DUMMY_WEIGHT if dummy else 0.0)
        log_likelihood -= safe_log(weight)[..., None]
    return Explanation(tf.reduce_sum(observed * log_likelihood, -1), joint / total, log_joint)
