"""Changes of colour that our editors share. Images are [B,S,S,3] in [-1, 1]."""

import tensorflow as tf

# A face with less colour than the first is grey, and one with more than the second is not.
_GREY, _COLOURED = 0.01, 0.03
_SATURATION, _CONTRAST, _BRIGHTNESS = 0.3, 0.2, 0.15


def as_coloured(change: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
    """`change` without its colour, where the face has none."""
    colour = tf.abs(images - tf.reduce_mean(images, 3, keepdims=True))
    share = (tf.reduce_mean(colour, [1, 2, 3], keepdims=True) - _GREY) / (_COLOURED - _GREY)
    grey = tf.reduce_sum(change * [0.299, 0.587, 0.114], 3, keepdims=True)
    return grey + tf.clip_by_value(share, 0, 1) * (change - grey)


def relit(images: tf.Tensor, jitter: tf.Tensor) -> tf.Tensor:
    """Keeps a network from learning its faces by heart. `jitter` [B,1,1,3] lies in [-1, 1]."""
    saturation, contrast, brightness = tf.split(
        jitter * [_SATURATION, _CONTRAST, _BRIGHTNESS], 3, -1
    )
    grey = tf.reduce_mean(images, 3, keepdims=True)
    return (grey + (images - grey) * (1 + saturation)) * (1 + contrast) + brightness
