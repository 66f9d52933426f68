"""The separate pieces of ink in pictures, found with stock ops so that an export can do it."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_caps.figure.isolation import surveyed

_INKED = 0.4


class Pieces(NamedTuple):
    """The `mass` [B,n] of ink in each, largest first, and its box in pixels: rows, then columns.

    `centre` and `sides` are [B,n,2]. If there are fewer than n, the rest have no mass.
    """

    mass: tf.Tensor
    centre: tf.Tensor
    sides: tf.Tensor


def largest_pieces(pictures: tf.Tensor, count: int) -> Pieces:
    """Of float `pictures` [B,h,w,1 or 3]."""
    ink, grid = surveyed(pictures)
    inked, points = tf.cast(ink > _INKED, "float32")[..., None], np.prod(grid.size)

    def spread(numbers: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        wider = inked * tf.nn.max_pool2d(numbers, 3, 1, "SAME")
        return tf.ensure_shape(wider, numbers.shape), tf.reduce_any(wider != numbers)

    # Each point takes the highest number among its neighbours, until a piece has only one.
    first = inked * np.arange(1, points + 1, dtype="float32").reshape(*grid.size, 1)
    numbers = tf.cast(tf.while_loop(lambda _, moved: moved, spread, (first, True))[0], tf.int32)
    masses = tf.math.bincount(tf.reshape(numbers, [-1, points]), minlength=points + 1, axis=-1)
    mass, chosen = tf.math.top_k(masses[:, 1:], count)
    is_own = numbers == chosen[:, None, None] + 1
    low, high = (
        tf.stack([_end(is_own, grid.points(axis), axis, way) for axis in (0, 1)], 2)
        for way in (-1, 1)
    )
    return Pieces(tf.cast(mass, "float32"), (low + high) / 2, high - low + grid.step[:, None])


def _end(is_own: tf.Tensor, places: tf.Tensor, axis: int, way: int) -> tf.Tensor:
    """[B,n]: the first or last of `places` [B,s] that each piece [B,s,s,n] reaches."""
    signed = way * places[..., None]
    least = tf.reduce_min(signed, 1, keepdims=True)
    return way * tf.reduce_max(tf.where(tf.reduce_any(is_own, 2 - axis), signed, least), 1)
