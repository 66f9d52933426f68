"""How unlike the training photographs a picture is, in its subject or in its mere texture."""

from typing import Any

import numpy as np
import tensorflow as tf
from scipy.stats import median_abs_deviation

from tf_caps.clustering.novelty import remoteness, usual
from tf_caps.layers.composite import Composite

_EXEMPLARS = 2000
_NEAREST = 50  # so that a handful of oddities in the training cannot vouch for each other
_FAMILIAR_DEVIATIONS = 4.0
_CELLS = 14


class Novelty(Composite):
    """[B], above 1 for an odd picture, from its `embedding` [B,D] and its `texture` [B,2]."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.exemplars = self.add_weight((_EXEMPLARS, width), "zeros", name="exemplars")
        self.usual_distance = self.add_weight((), "ones", name="usual_distance")
        self.usual_texture = self.add_weight((2, 2), "ones", name="usual_texture")
        self.trainable = False

    def call(self, embedding: tf.Tensor, texture: tf.Tensor) -> tf.Tensor:
        deviations = tf.abs(texture - self.usual_texture[0]) / self.usual_texture[1]
        return tf.maximum(
            self._distance(embedding) / self.usual_distance, tf.reduce_max(deviations, 1)
        )

    def fit(self, embeddings: np.ndarray, textures: np.ndarray) -> None:
        kept = embeddings[:_EXEMPLARS]
        self.exemplars.assign(np.pad(kept, [(0, _EXEMPLARS - len(kept)), (0, 0)]))
        self.usual_distance.assign(usual(self._distance(embeddings[-_EXEMPLARS:])))
        spread = median_abs_deviation(textures, scale="normal") + 0.02
        self.usual_texture.assign(np.stack([np.median(textures, 0), _FAMILIAR_DEVIATIONS * spread]))

    def _distance(self, embedding: Any) -> tf.Tensor:
        """The nearest is left out, since it may be the picture itself."""
        return remoteness(embedding, self.exemplars, range(1, _NEAREST))


def texture(images: tf.Tensor) -> tf.Tensor:
    """[B,2]: the logs of the coarse contrast, and of how many times greater the whole is.

    A backbone finds a blank or noise no odder than a hard photograph. These do.
    """
    cell = images.shape[1] // _CELLS
    coarse = tf.nn.avg_pool2d(images, cell, cell, "VALID")
    whole, broad = (
        tf.reduce_mean(tf.math.reduce_variance(each, [1, 2]), 1) + 1e-5 for each in (images, coarse)
    )
    return tf.math.log(tf.stack([broad, whole / broad], 1)) / 2
