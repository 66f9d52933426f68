"""What the templates are asked to draw when it is not the image itself."""

import tensorflow as tf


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
