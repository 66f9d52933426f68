"""The order in which training sees its examples."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """`dataset` without tf.data's autotuner.

    In TensorFlow 2.22, dropping an iterator waits for the tuner to wake, for up to a minute.
    """
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def index_batches(size: int, batch_size: int, seed: int, start: int = 0) -> tf.data.Dataset:
    """Endless pairs of `step` (int64 scalar, from `start`) and `indices` (int64 [batch_size]).

    Fresh permutations of `range(size)` are laid end to end and cut into full batches. A batch
    depends only on the seed and the step, so a resumed run sees what an unbroken one would.
    """
    if size < 1 or batch_size < 1 or start < 0:
        raise ValueError(
            "size and batch_size must be positive and start must not be negative, "
            f"but they are {size}, {batch_size} and {start}."
        )
    first_epoch, already_seen = divmod(start * batch_size, size)

    def rest_of_epoch(epoch: tf.Tensor) -> tf.Tensor:
        order = tf.random.experimental.stateless_shuffle(
            tf.range(size, dtype=tf.int64), seed=tf.stack([tf.constant(seed, tf.int64), epoch])
        )
        return order[tf.where(epoch == first_epoch, already_seen, 0) :]

    epochs = tf.data.Dataset.counter(first_epoch).map(rest_of_epoch)
    return epochs.rebatch(batch_size, drop_remainder=True).enumerate(start)


def drawn_batches(draw: Callable[[int], dict[str, np.ndarray]], start: int) -> tf.data.Dataset:
    """Endless batches of one shape, which `draw` makes from each step on from `start`."""
    first = draw(start)
    dtypes = [tf.as_dtype(each.dtype) for each in first.values()]

    def batch(step: tf.Tensor) -> dict[str, tf.Tensor]:
        arrays = tf.numpy_function(
            lambda step: list(draw(int(step)).values()), [step], dtypes, stateful=False
        )
        pairs = zip(first, arrays, strict=True)
        return {name: tf.ensure_shape(each, first[name].shape) for name, each in pairs}

    return tf.data.Dataset.counter(start).map(batch)
