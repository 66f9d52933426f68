"""The stacked capsule autoencoder: object capsules on top of the part stage."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, ClassVar

import keras
import tensorflow as tf

from tf_caps.data import Split
from tf_caps.models.base import Tensors, Terms
from tf_caps.models.inference import Arrays, collect
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.familiarity import Familiarity, misfit
from tf_caps.models.scae.object_layer import Level, ObjectLayer, Objects
from tf_caps.models.scae.objectives import information, sparsity
from tf_caps.models.scae.on_arrays import OnArrays
from tf_caps.models.scae.pcae import PartAutoencoder
from tf_caps.models.scae.upper_layer import TwoObjectLayers


@keras.saving.register_keras_serializable("tf_caps")
class StackedCapsuleAutoencoder(PartAutoencoder[ScaeConfig], OnArrays):
    """Explains images as M parts, and the poses of those parts as the votes of K objects.

    Besides the part stage's outputs, calling it returns:

    - "prior" and "posterior" [B,K], the two readings of the capsules, and "presence", the one that
      `config.features` names;
    - "cluster" [B], the nearest of `cluster_centers`, and "confidence" [B], which rises from 0 on
      the border with the next nearest to 1 at the centre;
    - "novelty" [B], which is above 1 for images unlike those of the training.

    A training batch is images, or a dict of "image" and "partner": images that should fall in the
    same cluster. Without partners, an image is paired with itself.
    """

    config_type: ClassVar[type[Any]] = ScaeConfig
    model_name = "scae"

    def __init__(self, config: ScaeConfig, **kwargs: Any) -> None:
        config.require(config.num_clusters > 0, "num_clusters", "a number; only `train` takes auto")
        config.require(
            not config.backbone, "backbone", "none; `train` builds the model that has one"
        )
        super().__init__(config, **kwargs)
        self.objects = self._layer_type(config, name="objects")
        self.familiar = Familiarity(name="familiar")
        self.cluster_centers = self.add_weight(
            (config.num_clusters, config.num_capsules), "zeros", trainable=False, name="centers"
        )

    def build_from(self, parts: Tensors) -> None:
        super().build_from(parts)
        self.objects.build_from(self._with_appearance(parts))
        self.familiar.build(parts["summary"].shape)

    def levels(self, parts: Tensors, training: bool = False) -> list[Level]:
        """Each object layer, with the objects that it finds above `parts`."""
        return self.objects.levels(self._with_appearance(parts), training)

    def describe(self, parts: Tensors) -> Tensors:
        layer, objects = self.levels(parts)[-1]
        account = layer.explain(objects)
        readings = {"prior": account.prior, "posterior": account.posterior}
        presence = readings[self.config.features]
        return super().describe(parts) | readings | {"presence": presence} | self._sort(presence)

    def reconstruct(self, parts: Tensors, canvas: tf.Tensor) -> Tensors:
        outputs = super().reconstruct(parts, canvas)
        error = misfit(outputs["reconstruction"], self.target(canvas))
        return outputs | {"novelty": self.familiar(parts["summary"], error)}

    def answers(self, images: Split, names: Sequence[str] | None = None) -> Arrays:
        def infer(views: tf.Tensor) -> Tensors:
            canvas = self.on_canvas(views)
            parts = self.part_encoder(canvas, training=False)
            outputs = self.describe(parts) | self.reconstruct(parts, canvas)
            outputs |= {"embedding": parts["summary"], "image": views}
            return {name: outputs[name] for name in names or outputs}

        return collect(infer, images)

    def voted_parts(self, parts: Tensors) -> Tensors:
        """`parts` with each pose replaced by the vote that explains it best."""
        votes, explanation, *_ = self.objects.explain(self.levels(parts)[0].objects)
        winners = tf.one_hot(tf.argmax(explanation.log_joint, 1), self.config.num_capsules, axis=1)
        return parts | {"poses": tf.reduce_sum(winners[..., None] * votes["votes"], 1)}

    def term_weights(self) -> dict[str, float]:
        return super().term_weights() | {
            prefix + name: weight
            for prefix in self._layer_type.prefixes
            for name, weight in self._objective.weights(self.config).items()
        }

    def unweighted_terms(self, batch: Any, training: bool) -> Terms:
        pairs = batch if isinstance(batch, dict) else {"image": batch, "partner": batch}
        return self._objective.terms(self, pairs, training)

    def object_terms(
        self, parts: Tensors, terms: Callable[[ObjectLayer, Objects], Terms], training: bool
    ) -> Terms:
        """An objective's `terms` of the objects above `parts`."""
        levels = zip(self.objects.prefixes, self.levels(parts, training), strict=True)
        return {prefix + name: t for prefix, level in levels for name, t in terms(*level).items()}

    @property
    def _objective(self) -> ModuleType:
        return information if self.config.information_weight else sparsity

    @property
    def _layer_type(self) -> type[ObjectLayer]:
        return TwoObjectLayers if self.config.object_layers == 2 else ObjectLayer

    def _sort(self, presence: tf.Tensor) -> Tensors:
        centres = tf.convert_to_tensor(self.cluster_centers)
        distances = tf.reduce_sum(tf.square(presence[:, None] - centres), -1)
        cluster = tf.argmin(distances, -1, tf.int32)
        own = tf.one_hot(cluster, self.config.num_clusters)
        apart = tf.reduce_sum(tf.square(tf.gather(centres, cluster)[:, None] - centres), -1)
        # The way from the border with each other cluster to the own centre, as a share.
        shares = (distances - tf.reduce_min(distances, -1, keepdims=True)) / (apart + 1e-12)
        return {"cluster": cluster, "confidence": tf.reduce_min(shares + own, -1)}

    def _with_appearance(self, parts: Tensors) -> Tensors:
        if self.config.tokens != "template":
            return parts
        decoder, count = self.part_decoder, self.config.num_parts
        painted = decoder.templates()[:count] * decoder.colors(parts)[:, :, None, None]
        flat = tf.reshape(painted, [-1, count, painted.shape[2:].num_elements()])
        return parts | {"appearance": flat}
