"""Zeiler and Fergus's deconvnet: which pixels drive a channel of a convolutional layer."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import tensorflow as tf


class _Stage(NamedTuple):
    """A layer on the way up: the shape that entered it and, for a pool, where each maximum was."""

    layer: keras.Layer
    shape: tf.TensorShape
    switches: tf.Tensor | None = None


def deconvolve(layers: Sequence[keras.Layer], image: tf.Tensor, channels: int) -> list[tf.Tensor]:
    """For each convolution among `layers`, its first n `channels` taken back to [n,H,W,C].

    `image` is [H,W,C]. Convolutions have stride 1, pools are 2x2, and both pad as "same".
    """
    signal, stages, pictures = tf.convert_to_tensor(image)[None], [], []
    for layer in layers:
        if isinstance(layer, keras.layers.MaxPooling2D):
            pooled, switches = tf.nn.max_pool_with_argmax(signal, 2, 2, "SAME")
            stages.append(_Stage(layer, signal.shape[1:], switches))
            signal = pooled
        elif isinstance(layer, keras.layers.Conv2D):
            stages.append(_Stage(layer, signal.shape[1:]))
            signal = layer(signal)
            one_each = tf.eye(min(channels, layer.filters), layer.filters)[:, None, None]
            pictures.append(_descend(signal * one_each, stages))
    return pictures


def _descend(signal: tf.Tensor, stages: Sequence[_Stage]) -> tf.Tensor:
    count = len(signal)
    for layer, shape, switches in reversed(stages):
        if switches is None:
            # The descending signal is rectified; a gradient would use the forward mask instead.
            signal = tf.nn.conv2d_transpose(
                layer.activation(signal), layer.kernel, [count, *shape], 1, "SAME"
            )
        else:
            values = tf.transpose(tf.reshape(signal, [count, -1]))
            placed = tf.scatter_nd(
                tf.reshape(switches, [-1, 1]), values, [shape.num_elements(), count]
            )
            signal = tf.reshape(tf.transpose(placed), [count, *shape])
    return signal
