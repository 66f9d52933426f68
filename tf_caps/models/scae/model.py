"""The stacked capsule autoencoder: object capsules on top of the part stage."""

from dataclasses import replace
from typing import Any, ClassVar

import keras
import tensorflow as tf

from tf_caps.models.base import Tensors, Terms
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.object_layer import ObjectLayer, Objects
from tf_caps.models.scae.pcae import PartAutoencoder

# What the names of each object layer's terms start with.
_PREFIXES = ("", "upper_")


@keras.saving.register_keras_serializable("tf_caps")
class StackedCapsuleAutoencoder(PartAutoencoder[ScaeConfig]):
    """Explains images as M parts, and the poses of those parts as the votes of K objects.

    Besides the part stage's outputs, calling it returns the two readings of the top object layer,
    "prior" and "posterior" [B,K]; "presence", the one that `config.features` names; and "cluster"
    [B], the nearest of `cluster_centers`.

    A training batch is images, or a dict of "image" and "partner": images that should fall in the
    same cluster. Without partners, an image is paired with itself.
    """

    config_type: ClassVar[type[Any]] = ScaeConfig

    def __init__(self, config: ScaeConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        upper = replace(
            config, num_parts=config.num_capsules, tokens="embedding", presence_source="capsules"
        )
        self.object_layers = [ObjectLayer(each) for each in (config, upper)[: config.object_layers]]
        self.cluster_centers = self.add_weight(
            (config.num_clusters, config.num_capsules), "zeros", trainable=False, name="centers"
        )

    def build_from(self, parts: Tensors) -> None:
        super().build_from(parts)
        parts = self._with_appearance(parts)
        for layer in self.object_layers:
            layer.build_from(parts)
            parts = layer.as_parts(layer.infer(parts, training=False))

    def climb(self, parts: Tensors, training: bool = False) -> list[tuple[Tensors, Objects]]:
        """The parts that each object layer is given, and the objects that it finds."""
        levels = []
        parts = self._with_appearance(parts)
        for layer in self.object_layers:
            objects = layer.infer(parts, training)
            levels.append((parts, objects))
            parts = layer.as_parts(objects)
        return levels

    def describe(self, parts: Tensors) -> Tensors:
        top, (inputs, objects) = self.object_layers[-1], self.climb(parts)[-1]
        readings = top.readings(objects, *top.explain(inputs, objects))
        presence = readings[self.config.features]
        distances = tf.reduce_sum(tf.square(presence[:, None] - self.cluster_centers), -1)
        cluster = tf.argmin(distances, -1, tf.int32)
        return super().describe(parts) | readings | {"presence": presence, "cluster": cluster}

    def voted_parts(self, parts: Tensors) -> Tensors:
        """`parts` with each pose replaced by the vote that explains it best."""
        votes, explanation = self.object_layers[0].explain(*self.climb(parts)[0])
        winners = tf.one_hot(tf.argmax(explanation.log_joint, 1), self.config.num_capsules, axis=1)
        return parts | {"poses": tf.reduce_sum(winners[..., None] * votes["votes"], 1)}

    def paired_views(self, images: tf.Tensor, partners: tf.Tensor) -> tf.Tensor:
        """[2B, *canvas]: each image, lightly distorted, and then its partner, fully distorted."""
        views = [self.random_view(images, strength=self.config.light_view)]
        views.append(self.random_view(partners))
        return tf.reshape(tf.stack(views, 1), [-1, *self.config.canvas_shape])

    def term_weights(self) -> dict[str, float]:
        return super().term_weights() | {
            prefix + name: weight
            for prefix in _PREFIXES[: self.config.object_layers]
            for name, weight in self.config.object_weights.items()
        }

    def unweighted_terms(self, batch: Any, training: bool) -> Terms:
        pairs = batch if isinstance(batch, dict) else {"image": batch, "partner": batch}
        if self.config.information_weight:
            canvas = self.paired_views(pairs["image"], pairs["partner"])
        else:
            canvas = self.view(pairs["image"], training)
        parts = self.part_encoder(canvas, training=training)
        stride = self.config.row_stride
        drawn = {name: value[::stride] for name, value in parts.items()}
        terms = {"image": self.image_term(drawn, canvas[::stride])}
        levels = zip(_PREFIXES, self.object_layers, self.climb(parts, training), strict=False)
        for prefix, layer, level in levels:
            terms |= {prefix + name: term for name, term in layer.terms(*level, training).items()}
        return terms

    def _with_appearance(self, parts: Tensors) -> Tensors:
        if self.config.tokens != "template":
            return parts
        decoder, count = self.part_decoder, self.config.num_parts
        painted = decoder.templates()[:count] * decoder.colors(parts)[:, :, None, None]
        flat = tf.reshape(painted, [-1, count, painted.shape[2:].num_elements()])
        return parts | {"appearance": flat}
