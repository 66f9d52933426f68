"""Resizing as two matrix products, which a GPU and XLA can run whatever the method."""

import functools

import numpy as np
import tensorflow as tf


def resized(
    images: tf.Tensor, size: tuple[int, int], method: str, antialias: bool = False
) -> tf.Tensor:
    """As `tf.image.resize`, for `images` [B,h,w,C] whose sides are known."""
    rows, columns = (
        _weights(old, new, method, antialias)
        for old, new in zip(images.shape[1:3], size, strict=True)
    )
    return tf.einsum("xw,bywc->byxc", columns, tf.einsum("yh,bhwc->bywc", rows, images))


@functools.cache
def _weights(old: int, new: int, method: str, antialias: bool) -> np.ndarray:
    with tf.init_scope():
        return tf.image.resize(tf.eye(old)[:, None], (new, 1), method, antialias=antialias).numpy()[
            :, 0
        ]
