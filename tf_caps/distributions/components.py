"""Density, samples and moments of a Gaussian mixture whose components are laid out in full."""

import math
from typing import Any, NamedTuple

import tensorflow as tf
import tensorflow_probability as tfp

_MAX_BROADCAST_RANK = 5  # of TensorFlow's element-wise kernels


class Components(NamedTuple):
    """N isotropic Gaussians in D dimensions. Leading dimensions are independent mixtures."""

    logits: tf.Tensor  # [..., N]
    means: tf.Tensor  # [..., N,D]
    scales: tf.Tensor  # [..., N], or anything that broadcasts to it

    def log_joint(self, values: tf.Tensor) -> tf.Tensor:
        """log p(component, value) [..., N] of `values` [..., D]."""
        densities = log_normal(values[..., None, :], self.means, self.scales)
        return tf.nn.log_softmax(self.logits) + densities

    def sample(self, count: tf.Tensor, seed: Any) -> tf.Tensor:
        """[count, ..., D]"""
        choice_seed, noise_seed = tfp.random.split_seed(seed, salt="tf_caps_mixture")
        logits, means, scales = self._broadcast()
        size, dimensions = tf.shape(means)[-2], tf.shape(means)[-1]
        # XLA adds noise to the logits, which would be lost in huge ones that are not normalised.
        log_weights = tf.nn.log_softmax(tf.reshape(logits, [-1, size]))
        choices = tf.random.stateless_categorical(log_weights, count, choice_seed, dtype=tf.int32)
        mean = tf.gather(tf.reshape(means, [-1, size, dimensions]), choices, batch_dims=1)
        scale = tf.gather(tf.reshape(scales, [-1, size, 1]), choices, batch_dims=1)
        noise = tf.random.stateless_normal(tf.shape(mean), noise_seed, dtype=mean.dtype)
        samples = tf.transpose(mean + scale * noise, [1, 0, 2])
        shape = tf.concat([[count], tf.shape(logits)[:-1], [dimensions]], 0)
        # The choice of component has no gradient, so one through the rest would be biased.
        return tf.stop_gradient(tf.reshape(samples, shape))

    def mean(self) -> tf.Tensor:
        """[..., D]"""
        logits, means, _ = self._broadcast()
        weights = tf.exp(tf.nn.log_softmax(logits))  # oneDNN's softmax stops at five axes
        return tf.reduce_sum(weights[..., None] * means, -2)

    def variance(self) -> tf.Tensor:
        """[..., D]"""
        spread = tf.square(self.means - self.mean()[..., None, :])
        return self._replace(means=spread + tf.square(self.scales)[..., None]).mean()

    def _broadcast(self) -> "Components":
        zeros = tf.zeros_like(self.logits + self.scales + self.means[..., 0])
        return Components(self.logits + zeros, self.means + zeros[..., None], self.scales + zeros)


def log_normal(values: tf.Tensor, means: tf.Tensor, scales: tf.Tensor) -> tf.Tensor:
    """The log-density of isotropic Gaussians: [..., D], [..., D] and [...] give [...]."""
    shape = tf.broadcast_static_shape(values.shape, means.shape)
    if (shape.rank or 0) > _MAX_BROADCAST_RANK:
        # Leading axes that are equal on both sides count as one.
        leading = tf.broadcast_dynamic_shape(tf.shape(values), tf.shape(means))[:-3]
        zeros = tf.zeros(tf.concat([leading, [1, 1, 1]], 0), means.dtype)
        zeros = tf.ensure_shape(zeros, shape[:-3].concatenate([1, 1, 1]))
        values, means = values + zeros, means + zeros
    dimensions = tf.cast(tf.shape(means)[-1], means.dtype)
    distance = tf.reduce_sum(tf.square(means - values), -1)
    log_volume = dimensions * (tf.math.log(scales) + 0.5 * math.log(2 * math.pi))
    return -0.5 * distance / tf.square(scales) - log_volume
