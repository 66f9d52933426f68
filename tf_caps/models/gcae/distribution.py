"""A trained model as TFP distributions over views."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf_caps.distributions import TemplateMixture
from tf_caps.distributions.base import tfd
from tf_caps.models.gcae.capsules import DrawingCapsules, Placed
from tf_caps.models.gcae.score import Candidates, score

# Of the normal around the latents that the search finds, from which the bound draws.
_PROPOSAL_DEVIATION = 0.3
_DRAWS = 8


class CapsuleImages(tfd.Distribution):
    """Views [H,W,C], with the kind and the latents summed out.

    `sample` is exact. `log_prob` is a random lower bound: its expectation is at most the true
    log-density. It is differentiable in the views, and gives the same value for the same views.

    Attributes:
        joint: a `JointDistributionNamed` of "kind", "latents" [L] and "image". Its density is
            normalised and exact.
    """

    def __init__(
        self,
        capsules: DrawingCapsules,
        search: Callable[[tf.Tensor], Candidates],
        shape: tuple[int, int, int],
        name: str = "CapsuleImages",
    ) -> None:
        parameters = {"capsules": capsules, "search": search, "shape": shape, "name": name}
        self._capsules, self._search, self._shape = capsules, search, shape
        size = capsules.hidden.shape[1] + 5 + shape[2]
        self.joint = tfd.JointDistributionNamed(
            {
                "kind": tfd.Categorical(logits=capsules.log_shares.value),
                "latents": tfd.Sample(tfd.Normal(0.0, 1.0), size),
                "image": lambda kind, latents: self._image(kind, latents),
            }
        )
        super().__init__(tf.float32, tfd.NOT_REPARAMETERIZED, False, True, parameters, name=name)

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return {}

    def _event_shape(self) -> tf.TensorShape:
        return tf.TensorShape(self._shape)

    def _batch_shape(self) -> tf.TensorShape:
        return tf.TensorShape([])

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        return self.joint.sample(n, seed)["image"]

    def _log_prob(self, images: tf.Tensor) -> tf.Tensor:
        """Importance sampling for each of the best kinds. Leaving out the rest only lowers it."""
        views = tf.reshape(images, [-1, *self._shape])
        kinds, centres, _ = map(tf.stop_gradient, self._search(tf.stop_gradient(views)))
        count, size = centres.shape[1:]
        noise = tf.random.stateless_normal((count * _DRAWS, size), (0, 0), 0, _PROPOSAL_DEVIATION)
        latents = tf.reshape(tf.repeat(centres, _DRAWS, 1) + noise, [-1, size])
        chosen = self._capsules.choose(tf.repeat(kinds, _DRAWS))
        joint = score(tf.repeat(views, count * _DRAWS, 0), chosen, latents)
        proposal = tf.reduce_sum(tfd.Normal(0.0, _PROPOSAL_DEVIATION).log_prob(noise), 1)
        weights = tf.reshape(joint, [-1, count * _DRAWS]) - proposal - tf.math.log(float(_DRAWS))
        return tf.reshape(tf.reduce_logsumexp(weights, 1), tf.shape(images)[:-3])

    def _image(self, kind: tf.Tensor, latents: tf.Tensor) -> TemplateMixture:
        latents = tf.convert_to_tensor(latents, tf.float32)
        batch = tf.broadcast_dynamic_shape(tf.shape(kind), tf.shape(latents)[:-1])
        latents += tf.zeros(batch)[..., None]
        chosen = self._capsules.choose(tf.reshape(tf.broadcast_to(kind, batch), [-1]))
        flat = chosen.place(tf.reshape(latents, [-1, latents.shape[-1]]))
        parts = (tf.reshape(each, tf.concat([batch, each.shape[1:]], 0)) for each in flat)
        return chosen.mixture(Placed(*parts), self._shape)
