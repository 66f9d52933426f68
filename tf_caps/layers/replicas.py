"""Batch-wide sums and noise that do not depend on how a batch is spread over replicas."""

import keras
import tensorflow as tf

__all__ = ["global_batch_size", "global_sum", "uniform_noise"]


def global_sum(value: tf.Tensor) -> tf.Tensor:
    """Adds `value` up over the replicas. Gradients reach every replica's share."""
    context = tf.distribute.get_replica_context()
    if context is None or context.num_replicas_in_sync == 1:
        return value
    return context.all_reduce(tf.distribute.ReduceOp.SUM, value)


def all_rows(rows: tf.Tensor) -> tf.Tensor:
    """Those of all replicas, end to end."""
    context = tf.distribute.get_replica_context()
    if context is None or context.num_replicas_in_sync == 1:
        return rows
    return context.all_gather(rows, axis=0)


def global_batch_size(batch: tf.Tensor) -> tf.Tensor:
    """The rows of `batch` on all replicas together, which hold equal shares, as a float."""
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
    return tf.cast(tf.shape(batch)[0] * replicas, batch.dtype)


def uniform_noise(like: tf.Tensor, width: float, seeds: keras.random.SeedGenerator) -> tf.Tensor:
    """Uniform(-width, width) shaped as `like`: this replica's rows of one global draw."""
    context = tf.distribute.get_replica_context()
    replicas = 1 if context is None else context.num_replicas_in_sync
    shape = tf.concat([[replicas], tf.shape(like)], axis=0)
    noise = tf.random.stateless_uniform(shape, seeds.next(), -width, width, like.dtype)
    own = noise[0 if replicas == 1 else context.replica_id_in_sync_group]
    return tf.ensure_shape(own, like.shape)
