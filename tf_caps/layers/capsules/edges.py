"""Fixed edge filters for photographs, whose colour and lighting swamp their shapes."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

_ANGLES = np.arange(4) * np.pi / 4


class OrientedEdges(keras.layers.Layer):
    """Images [B,H,W,C] -> the strength of edges at four angles, [B,H,W,4].

    The result ignores colour, contrast and which side of an edge is dark. It fades towards the
    border, where a crop shows its subject's neighbours, under a Gaussian whose deviation is
    `window` times the side.
    """

    def __init__(self, window: float = 0.22, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.window = window

    def call(self, images: tf.Tensor) -> tf.Tensor:
        border = [[0, 0], [1, 1], [1, 1], [0, 0]]
        grey = tf.pad(tf.reduce_mean(images, -1, keepdims=True), border, "SYMMETRIC")
        down, right = grey[:, 2:, 1:-1] - grey[:, :-2, 1:-1], grey[:, 1:-1, 2:] - grey[:, 1:-1, :-2]
        slopes = tf.abs(right * np.cos(_ANGLES) + down * np.sin(_ANGLES))
        edges = tf.nn.relu(slopes - tf.reduce_mean(slopes, -1, keepdims=True))
        energy = tf.reduce_mean(edges, -1, keepdims=True)
        nearby = tf.nn.avg_pool2d(tf.nn.avg_pool2d(energy, (9, 1), 1, "SAME"), (1, 9), 1, "SAME")
        overall = tf.reduce_mean(energy, [1, 2], keepdims=True)
        y, x = (np.linspace(-0.5, 0.5, side) / self.window for side in images.shape[1:3])
        window = np.exp(-(y[:, None] ** 2 + x**2) / 2)
        return edges * (window[..., None] / (nearby + 0.3 * overall + 1e-3))


def sobel_target(images: tf.Tensor) -> tf.Tensor:
    """Edges of images [B,H,W,C], each channel of each image rescaled to span [0, 1]."""
    edges = tf.reduce_sum(tf.image.sobel_edges(images), -1)
    height, width, channels = images.shape[1:]
    area = height * width
    ordered = tf.sort(tf.reshape(tf.transpose(edges, [0, 3, 1, 2]), [-1, channels, area]))
    median = (ordered[..., (area - 1) // 2] + ordered[..., area // 2]) / 2
    strength = tf.abs(edges - median[:, None, None])
    strength -= tf.reduce_min(strength, [1, 2], keepdims=True)
    return strength / (tf.reduce_max(strength, [1, 2], keepdims=True) + 1e-8)
