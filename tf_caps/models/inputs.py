"""What is given to a model from Python: pixels on the wrong scale, weights, empty batches."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_caps.errors import UsageError

_SLACK = 0.5  # noise and resampling overshoot, but never by so much


def check_pixels(given: Any, takes_bytes: bool) -> None:
    """Of the batches of images in `given`. In a graph, only their type can be checked."""
    for images in tf.nest.flatten(given):
        if len(getattr(images, "shape", None) or ()) != 4 or isinstance(images, keras.KerasTensor):
            continue
        dtype = tf.as_dtype(images.dtype)
        if dtype == tf.uint8 and takes_bytes:
            continue
        if not dtype.is_floating:
            raise UsageError(
                f"Pixels must be floats in [0, 1], not {dtype.name}. Divide 8-bit values by 255."
            )
        if not tf.is_symbolic_tensor(images):
            low, high = np.min(images, initial=0), np.max(images, initial=0)
            if not (low >= -_SLACK and high <= 1 + _SLACK):
                raise UsageError(
                    f"Pixels must lie in [0, 1], but these reach from {low:g} to {high:g}. "
                    "Rescale them: divide 8-bit values by 255."
                )


def first_batch(data: Any) -> Any:
    """The inputs of a dataset's first batch. Other `data` is returned as it is."""
    if not isinstance(data, tf.data.Dataset):
        return data
    return [unweighted(batch) for batch in data.take(1)]


def unweighted(batch: Any) -> Any:
    """The inputs of a batch as Keras packs it."""
    given, _, weights = keras.utils.unpack_x_y_sample_weight(batch)
    refuse_weights(weights)
    return given


def refuse_weights(*weights: Any) -> None:
    if any(each is not None for each in weights):
        raise UsageError(
            "This model takes no sample_weight or class_weight, since its loss is of whole "
            "batches. To make some examples count for more, repeat them in the data."
        )


def is_empty(given: Any) -> bool:
    shape = getattr(next(iter(tf.nest.flatten(given)), None), "shape", None)
    return bool(shape and shape[0] == 0)


def padded(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`function` of batches that may be empty, on which many kernels fail or crash.

    An empty batch gets a row of zeros, whose answer is dropped.
    """
    count = tf.shape(tf.nest.flatten([args, kwargs])[0])[0]
    missing = tf.maximum(1 - count, 0)

    def filled(batch: Any) -> Any:
        if not getattr(batch, "shape", None):
            return batch
        return tf.pad(batch, [(0, missing), *[(0, 0)] * (len(batch.shape) - 1)])

    args, kwargs = tf.nest.map_structure(filled, (args, kwargs))
    return tf.nest.map_structure(lambda rows: rows[:count], function(*args, **kwargs))
