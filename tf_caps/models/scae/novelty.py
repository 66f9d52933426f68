"""How unlike the training images an image is."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from sklearn.preprocessing import normalize

from tf_caps.clustering.kmeans import kmeans_centers
from tf_caps.clustering.novelty import remoteness, usual

_PROTOTYPES = 100


class Novelty(keras.layers.Layer):
    """Gives novelty [B], from how badly an image is drawn and how far its features are from any.

    After `fit`, one training image in a hundred exceeds 1. Until then the features play no part,
    and 1 means a drawing that is no closer to the image than a flat grey is.
    """

    def build(self, summary_shape: tuple[int, int]) -> None:
        shape, unfitted = (_PROTOTYPES, summary_shape[1]), keras.initializers.Constant([2.0, 0.0])
        self.prototypes = self.add_weight(shape, "zeros", trainable=False, name="prototypes")
        self.scales = self.add_weight((2,), unfitted, trainable=False, name="scales")

    def call(self, summary: tf.Tensor, misfit: tf.Tensor) -> tf.Tensor:
        """From the part encoder's `summary` [B,F] and the `misfit` [B] of the drawing."""
        return tf.reduce_sum(self._signs(summary, misfit) * self.scales, 1)

    @property
    def is_fitted(self) -> bool:
        return bool(self.prototypes.numpy().any())

    def fit(self, summary: np.ndarray, misfit: np.ndarray) -> None:
        """Half of the images give the prototypes, and the rest show how far off a new one lies."""
        centres = kmeans_centers(normalize(summary[::2]), _PROTOTYPES, restarts=1)
        self.prototypes.assign(normalize(centres))
        others = slice(1 if len(summary) > 1 else 0, None, 2)
        signs = self._signs(summary[others], misfit[others]).numpy()
        scales = 1 / (signs.mean(0) + 1e-6)
        self.scales.assign(scales / usual(signs @ scales))

    def _signs(self, summary: Any, misfit: Any) -> tf.Tensor:
        distance = remoteness(tf.math.l2_normalize(summary, 1), self.prototypes)
        return tf.stack([misfit, tf.nn.relu(distance)], 1)


def misfit(drawing: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """[B] for images [B,H,W,C]: 0 for an exact drawing, 1/2 for a flat one, 1 for a blank."""
    error = tf.reduce_mean(tf.square(drawing - target), [1, 2, 3]) + 1e-6
    return error / (error + tf.math.reduce_variance(target, [1, 2, 3]))
