"""Batch normalisation that trains faster than Keras's own."""

import keras
import tensorflow as tf


class FusedBatchNormalization(keras.layers.BatchNormalization):
    """Keras's layer for [B,H,W,C], trained through one kernel where there is one replica."""

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        replicas = tf.distribute.get_strategy().num_replicas_in_sync
        if not (training and self.trainable) or replicas > 1:
            return super().call(inputs, training=training)
        outputs, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma, self.beta, epsilon=self.epsilon
        )
        # Keras keeps the biased variance.
        count = tf.cast(tf.reduce_prod(tf.shape(inputs)[:3]), unbiased.dtype)
        variance = unbiased * (count - 1) / count
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(self.momentum * moving + (1 - self.momentum) * value)
        return outputs
