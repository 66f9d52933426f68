"""Sampling and moments of a Gaussian mixture whose components are laid out in full."""

from typing import Any, NamedTuple

import tensorflow as tf
import tensorflow_probability as tfp


class Components(NamedTuple):
    """N isotropic Gaussians in D dimensions. Leading dimensions are independent mixtures."""

    logits: tf.Tensor  # [..., N]
    means: tf.Tensor  # [..., N,D]
    scales: tf.Tensor  # [..., N], or anything that broadcasts to it

    def sample(self, count: tf.Tensor, seed: Any) -> tf.Tensor:
        """[count, ..., D]"""
        choice_seed, noise_seed = tfp.random.split_seed(seed, salt="tf_caps_mixture")
        logits, means, scales = self._broadcast()
        size, dimensions = tf.shape(means)[-2], tf.shape(means)[-1]
        choices = tf.random.stateless_categorical(
            tf.reshape(logits, [-1, size]), count, choice_seed, dtype=tf.int32
        )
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
        return tf.reduce_sum(tf.nn.softmax(logits)[..., None] * means, -2)

    def variance(self) -> tf.Tensor:
        """[..., D]"""
        spread = tf.square(self.means - self.mean()[..., None, :])
        return self._replace(means=spread + tf.square(self.scales)[..., None]).mean()

    def _broadcast(self) -> "Components":
        zeros = tf.zeros_like(self.logits + self.scales + self.means[..., 0])
        return Components(self.logits + zeros, self.means + zeros[..., None], self.scales + zeros)
