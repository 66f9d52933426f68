"""The weights of all capsules, used as a few batched matrix products."""

import math
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.transforming_ae.variants import Variant

# The sum starts at the logit of a dark pixel, and not at that of mid-grey.
_BACKGROUND_LOGIT = -2.0
# Short of 1, so that centring can be undone and the capsules can still see brightness.
_MEAN_REMOVED = 0.9


class Reading(NamedTuple):
    """What K capsules see in B images: [K,B,1], [K,B,n], and [K,B,2] for a rotation."""

    presence: tf.Tensor
    poses: tf.Tensor
    centers: tf.Tensor | None


class Capsules(Composite):
    """K capsules that share no weights. Every weight has the capsule as its first axis.

    The two large kernels are [K, units, pixels]. Either one reshapes, without a copy, to the one
    matrix that serves all capsules.
    """

    def __init__(self, variant: Variant, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        config = self.config = variant.config
        self.has_centers = variant.has_centers
        self.activation = tf.tanh if config.centered else tf.sigmoid
        self.pose_unit = np.where(variant.lengths, config.pose_unit, 1).astype(np.float32)

        pixels, pose = math.prod(config.shape), len(variant.pose_names)
        reading, drawing = config.recognition_units, config.generation_units
        self.head_sizes = [1, pose, 2 * variant.has_centers]
        heads = sum(self.head_sizes)
        rest = np.pad(variant.rest_pose, (1, self.head_sizes[-1]))
        # Each presence starts near a half.
        background = 2 * _BACKGROUND_LOGIT / config.num_capsules
        self.recognition_kernel = self._add("recognition_kernel", reading, pixels, pixels**-0.5)
        self.recognition_bias = self._add("recognition_bias", 1, reading)
        self.head_kernel = self._add("head_kernel", reading, heads, 0.3 * reading**-0.5)
        self.head_bias = self._add("head_bias", 1, heads, mean=rest)
        # Units start with their thresholds spread over the range of the poses.
        spread = config.generation_gain
        self.generation_kernel = self._add(
            "generation_kernel", pose, drawing, spread * (2 / pose) ** 0.5
        )
        self.generation_bias = self._add("generation_bias", 1, drawing, spread)
        self.image_kernel = self._add("image_kernel", drawing, pixels, 0.003)
        self.image_bias = self._add("image_bias", 1, pixels, mean=background)

    def _add(
        self, name: str, rows: int, columns: int, deviation: float = 0, mean: Any = 0
    ) -> keras.Variable:
        if self.config.initializer == "small":
            deviation, mean = 0.001, 0
        noise = keras.initializers.TruncatedNormal(stddev=1.0)
        shape = (self.config.num_capsules, rows, columns)
        return self.add_weight(
            shape, lambda shape, dtype: noise(shape, dtype) * deviation + mean, name=name
        )

    def recognize(self, images: tf.Tensor) -> Reading:
        """Reads images [B,H,W,C]."""
        capsules, units, pixels = self.recognition_kernel.shape
        rows = tf.reshape(images, [-1, pixels])
        if self.config.centered:
            rows -= _MEAN_REMOVED * tf.reduce_mean(rows, 1, keepdims=True)
        sums = tf.matmul(rows, tf.reshape(self.recognition_kernel, [-1, pixels]), transpose_b=True)
        sums = tf.transpose(tf.reshape(sums, [-1, capsules, units]), [1, 0, 2])
        heads = self.activation(sums + self.recognition_bias) @ self.head_kernel + self.head_bias
        presence, poses, centers = tf.split(heads, self.head_sizes, axis=-1)
        if self.config.variant == "shared_rotation":
            centers = tf.tile(centers[:1], [capsules, 1, 1])
        centers = centers * self.config.pose_unit if self.has_centers else None
        return Reading(tf.sigmoid(presence), poses * self.pose_unit, centers)

    def summed_image(self, presence: tf.Tensor, poses: tf.Tensor) -> tf.Tensor:
        """The sum of `capsule_images` [B,H,W,C], found without forming them."""
        capsules, units, pixels = self.image_kernel.shape
        weighted = tf.transpose(self._generate(poses) * presence, [1, 0, 2])
        total = tf.reshape(weighted, [-1, capsules * units]) @ tf.reshape(
            self.image_kernel, [-1, pixels]
        )
        biases = tf.reshape(self.image_bias, [capsules, pixels])
        total += tf.matmul(tf.squeeze(presence, -1), biases, transpose_a=True)
        return tf.reshape(total, [-1, *self.config.shape])

    def capsule_images(self, presence: tf.Tensor, poses: tf.Tensor) -> tf.Tensor:
        """What each capsule draws, times its presence: [K,B,H,W,C]."""
        images = presence * (self._generate(poses) @ self.image_kernel + self.image_bias)
        return tf.reshape(images, [self.config.num_capsules, -1, *self.config.shape])

    def _generate(self, poses: tf.Tensor) -> tf.Tensor:
        sums = (poses / self.pose_unit) @ self.generation_kernel + self.generation_bias
        return self.activation(sums)
