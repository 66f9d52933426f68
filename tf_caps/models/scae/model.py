"""The stacked capsule autoencoder: object capsules on top of the part stage."""

from types import ModuleType
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from tf_caps.clustering.kmeans import kmeans_centers
from tf_caps.clustering.neighbors import nearest
from tf_caps.data import Split
from tf_caps.evaluation.clustering import contingency, match_clusters
from tf_caps.models.answers import SortsArrays
from tf_caps.models.base import Tensors, Terms
from tf_caps.models.fit_data import FitData
from tf_caps.models.inference import collect, sample
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.novelty import Novelty, misfit
from tf_caps.models.scae.object_layer import Level, ObjectLayer, allowance, every
from tf_caps.models.scae.objectives import information, sparsity
from tf_caps.models.scae.pcae import PartAutoencoder
from tf_caps.models.scae.upper_layer import TwoObjectLayers

#: The most training images that the clusters are fitted on.
FIT_IMAGES = 20_000
_NOVELTY_IMAGES = 6_000
_CUT_AT_ONCE = 64
_FAINTEST = 2.5 / 255


@keras.saving.register_keras_serializable("tf_caps")
class StackedCapsuleAutoencoder(PartAutoencoder[ScaeConfig], SortsArrays):
    """Explains images as M parts, and the poses of those parts as the votes of K objects.

    Besides the part stage's outputs, calling it returns:

    - "prior" and "posterior" [B,K], the two readings of the capsules, and "presence", the one that
      `config.features` names;
    - "cluster" [B], the nearest of `cluster_centers`, and "confidence" [B], which rises from 0 on
      the border with the next nearest to 1 at the centre. A blank picture, in which a plain
      ground shows no figure, gets -1 and 0;
    - "novelty" [B], which is above 1 for images unlike those of the training.

    A training batch is images, or a dict of "image" and "partner": images that should fall in the
    same cluster. Without partners, an image is paired with itself. With the paper's objective the
    dict may hold "allowed" [B,K] instead, which is 0 where a capsule may not explain an image.
    """

    config_type: ClassVar[type[Any]] = ScaeConfig
    model_name = "scae"

    def __init__(self, config: ScaeConfig, **kwargs: Any) -> None:
        config.require(config.num_clusters > 0, "num_clusters", "a number; only `train` takes auto")
        super().__init__(config, **kwargs)
        self.objects = self._layer_type(config, name="objects")
        self.familiar = Novelty(name="familiar")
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

    def readings(self, parts: Tensors) -> Tensors:
        """The two readings of the capsules, and the cluster that follows from them."""
        layer, objects = self.levels(parts)[-1]
        account = layer.explain(objects)
        readings = {"prior": account.prior, "posterior": account.posterior}
        presence = readings[self.config.features]
        return readings | {"presence": presence} | self._sort(presence)

    def describe(self, parts: Tensors, canvas: tf.Tensor) -> Tensors:
        outputs = super().describe(parts, canvas) | self.readings(parts)
        if self.config.framing:
            is_blank = tf.reduce_max(canvas, [1, 2, 3]) < _FAINTEST
            outputs["cluster"] = tf.where(is_blank, -1, outputs["cluster"])
            outputs["confidence"] = tf.where(is_blank, 0.0, outputs["confidence"])
        return outputs

    def reconstruct(self, parts: Tensors, canvas: tf.Tensor) -> Tensors:
        outputs = super().reconstruct(parts, canvas)
        error = misfit(outputs["reconstruction"], self.target(canvas))
        return outputs | {"novelty": self.familiar(parts["summary"], error)}

    def fit_clusters(self, images: Split) -> None:
        """Fits the clusters and the novelty to training `images` that went through `conversion`.

        Clusters that the model had before keep their numbers, and so their names.
        """
        count = self.config.num_clusters

        def presences(canvas: tf.Tensor) -> Tensors:
            readings = self.readings(self.parts_of(canvas))
            return {name: readings[name] for name in ("presence", "cluster")}

        def signs(canvas: tf.Tensor) -> Tensors:
            parts = self.parts_of(canvas)
            drawing = self.reconstruct(parts, canvas)["reconstruction"]
            return {"summary": parts["summary"], "misfit": misfit(drawing, self.target(canvas))}

        before = collect(self.placed(presences), sample(images, FIT_IMAGES))
        centres = kmeans_centers(before["presence"], count)
        if self.cluster_centers.numpy().any():
            now = nearest(before["presence"], centres, 1)[:, 0]
            centres = centres[match_clusters(contingency(before["cluster"], now, (count, count)))]
        self.cluster_centers.assign(centres)
        self.familiar.fit(**collect(self.placed(signs), sample(images, _NOVELTY_IMAGES)))

    def after_fit(self, x: FitData) -> None:
        inputs, _ = x.sample(FIT_IMAGES)
        images = inputs["image"] if isinstance(inputs, dict) else inputs
        if framing := self.config.framing:
            chunks = np.array_split(images, len(images) // _CUT_AT_ONCE + 1)
            images = np.concatenate([framing.view(chunk) for chunk in chunks])
        self.fit_clusters(Split.from_arrays(np.clip(images, 0, 1)))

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
        given = batch if isinstance(batch, dict) else {"image": batch, "partner": batch}
        stride = self.config.likelihood_stride
        if self._objective is information:
            canvas, stride = information.paired_views(self.random_view, given), 2 * stride
        else:
            canvas = self.view(given["image"], training)
        parts = self.part_encoder(canvas, training=training) | allowance(given)
        terms = {"image": self.image_term(every(stride, parts), canvas[::stride])}
        for prefix, level in zip(self.objects.prefixes, self.levels(parts, training), strict=True):
            own = self._objective.terms(*level, stride, training)
            terms |= {prefix + name: term for name, term in own.items()}
        return terms

    @property
    def _objective(self) -> ModuleType:
        return information if self.config.information_weight else sparsity

    @property
    def _layer_type(self) -> type[ObjectLayer]:
        return TwoObjectLayers if self.config.object_layers == 2 else ObjectLayer

    def _sort(self, presence: tf.Tensor) -> Tensors:
        middle = tf.reduce_mean(self.cluster_centers, 0)  # from there, products round least
        centres = self.cluster_centers - middle
        distances = _squared_distances(presence - middle, centres)
        cluster = tf.argmin(distances, -1, tf.int32)
        own = tf.one_hot(cluster, self.config.num_clusters)
        apart = tf.nn.relu(_squared_distances(tf.gather(centres, cluster), centres))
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


def _squared_distances(points: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
    """[B,C] between `points` [B,K] and `others` [C,K], with no tensor of B*C*K numbers."""
    lengths, other_lengths = (tf.reduce_sum(tf.square(each), -1) for each in (points, others))
    return lengths[:, None] + other_lengths - 2 * tf.matmul(points, others, transpose_b=True)
