"""The model, which is our extension. Its parts are the cells of a backbone's grid of patches."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf
from PIL import Image

from tf_caps.backbones.dinov2 import PATCH
from tf_caps.backbones.frozen import FrozenBackbone
from tf_caps.backbones.store import FeatureStore
from tf_caps.data import Split
from tf_caps.data.images.pictures import Stretch
from tf_caps.errors import UsageError
from tf_caps.layers.replicas import global_batch_size, global_sum
from tf_caps.models.answers import SortsArrays
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.features import described
from tf_caps.models.inference import Arrays, collect, in_batches
from tf_caps.models.photo_sorter.config import PhotoSorterConfig
from tf_caps.models.photo_sorter.novelty import Novelty, texture

CODE = 100  # the length of a code

_CELLS = 3
_CONCENTRATION = 10.0  # of a part's direction around its vote


def backbone_of(config: PhotoSorterConfig) -> FrozenBackbone:
    return FrozenBackbone(config.backbone, config.shape[0], _CELLS, name="backbone")


def conversion_of(config: PhotoSorterConfig) -> Stretch:
    """Small pictures that are enlarged by a bilinear filter give clearly worse features."""
    side = max(round(config.max_side / PATCH), 2) * PATCH
    return Stretch(config.image_shape or (side, side, 3), Image.Resampling.BICUBIC)


@keras.saving.register_keras_serializable("tf_caps")
class PhotoCapsules(ConfiguredModel[PhotoSorterConfig], SortsArrays):
    """RGB pictures [B,S,S,3] in [0, 1] to "cluster", "confidence" and "novelty" [B], and:

    - "presence" [B,K], which is read from the backbone's summary of the whole picture;
    - "posterior" [B,K], how well each capsule's votes alone explain the nine parts;
    - "log_likelihood" [B], of the parts under those votes, less a constant;
    - "embedding" [B,D], the backbone's summary, of length 1.

    A training batch holds the backbone's features of an "image" and of a "partner" like it.
    """

    config_type = PhotoSorterConfig
    model_name = "scae"

    def __init__(self, config: PhotoSorterConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.backbone, count = backbone_of(config), config.num_clusters
        rows, width = self.backbone.feature_shape
        fixed = functools.partial(self.add_weight, initializer="zeros", trainable=False)
        self.means = fixed((rows, width), name="means")
        self.axes = fixed((width, CODE), name="axes")
        self.centres = fixed((count, width), name="centres")
        self.log_shares = fixed((count,), name="log_shares")
        self.novelty = Novelty(width, name="novelty")
        self.kernel = self.add_weight((CODE, count), "zeros", name="kernel")
        self.bias = self.add_weight((count,), "zeros", name="bias")
        self.votes = self.add_weight((count, rows - 1, CODE), "random_normal", name="votes")
        self.conversion = conversion_of(config)
        self.built = True

    def call(self, images: tf.Tensor) -> Tensors:
        outputs = self.describe(self.backbone(images))
        return outputs | {"novelty": self.novelty(outputs["embedding"], texture(images))}

    def describe(self, features: tf.Tensor) -> Tensors:
        """The outputs but for novelty, from the backbone's `features` [B,10,D]."""
        codes, embedding = self.codes(features), tf.nn.l2_normalize(features[:, 0], 1)
        presence, fits = self._presence(codes), self._fits(codes)
        first, second = tf.unstack(tf.math.top_k(presence, 2).values, axis=1)
        return {
            "cluster": tf.argmax(presence, 1, tf.int32),
            "confidence": first - second,
            "presence": presence,
            "posterior": tf.nn.softmax(fits),
            "log_likelihood": tf.reduce_logsumexp(fits + tf.math.log(presence + 1e-9), 1),
            "embedding": embedding,
        }

    def codes(self, features: tf.Tensor) -> tf.Tensor:
        """[B,10,CODE] of length 1: the whole picture, then its parts."""
        centred = tf.nn.l2_normalize(features, 2) - self.means
        return tf.nn.l2_normalize(tf.tensordot(centred, self.axes, 1), 2)

    def features_of(self, images: Split) -> Split:
        return described(FeatureStore(self.backbone), images)

    def answer_batches(self, images: Split, names: Sequence[str] | None = None) -> Iterator[Arrays]:
        """The outputs and the "texture", from features that are kept between runs."""
        textures, start = collect(lambda batch: {"texture": texture(batch)}, images)["texture"], 0
        features = self.features_of(images)
        for found in in_batches(lambda batch: self.describe(batch[..., 0]), features):
            own = textures[start : (start := start + len(found["cluster"]))]
            found |= {"texture": own, "novelty": self.novelty(found["embedding"], own).numpy()}
            yield {name: found[name] for name in names or found}

    def term_weights(self) -> dict[str, float]:
        return {"agreement": 1.0, "balance": self.config.balance, "parts": 1.0}

    def unweighted_terms(self, batch: Tensors, training: bool) -> Terms:
        """The first two are those of Van Gansbeke et al. (2020)."""
        codes = self.codes(batch["image"][..., 0])
        presence = self._presence(codes)
        shared = tf.reduce_sum(presence * self._presence(self.codes(batch["partner"][..., 0])), 1)
        usage = global_sum(tf.reduce_sum(presence, 0)) / global_batch_size(presence)
        explained = tf.reduce_sum(tf.stop_gradient(presence) * self._fits(codes), 1)
        return {
            "agreement": -tf.reduce_mean(tf.math.log(shared + 1e-6)),
            "balance": tf.reduce_sum(usage * (tf.math.log(usage + 1e-9) - self.log_shares)),
            "parts": -tf.reduce_mean(explained) / (_CONCENTRATION * self.votes.shape[1]),
        }

    def prepared(self, data: Any) -> Tensors:
        raise UsageError("This model starts from a whole data set. Train it with tf_caps.train.")

    def _presence(self, codes: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(tf.matmul(codes[:, 0], self.kernel) + self.bias)

    def _fits(self, codes: tf.Tensor) -> tf.Tensor:
        """[B,K]: the von Mises-Fisher log-density of all parts under each capsule's votes."""
        votes = tf.nn.l2_normalize(self.votes.value, 2)
        return _CONCENTRATION * tf.einsum("bpc,kpc->bk", codes[:, 1:], votes)
