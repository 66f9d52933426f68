"""Affine poses, entry by entry: millions of 2x3 matrix products are far slower."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf


class Pose(NamedTuple):
    """The top two rows of an affine matrix, in row order. Entries broadcast."""

    xx: tf.Tensor
    xy: tf.Tensor
    x: tf.Tensor
    yx: tf.Tensor
    yy: tf.Tensor
    y: tf.Tensor

    def vector(self) -> tf.Tensor:
        """[..., 6]"""
        return tf.stack(self, axis=-1)


def pose_from_raw(raw: Sequence[tf.Tensor], similarity: bool = False) -> Pose:
    """Maps six unconstrained numbers to shear @ scale @ rotation and a shift within [-1, 1].

    A similarity transform has one scale and no shear, so it ignores raw[1] and raw[3].
    """
    scale_x = tf.sigmoid(raw[0]) + 0.01
    angle = 2 * math.pi * raw[2]
    cos, sin = tf.cos(angle), tf.sin(angle)
    x, y = tf.tanh(5 * raw[4]), tf.tanh(5 * raw[5])
    if similarity:
        return Pose(scale_x * cos, -scale_x * sin, x, scale_x * sin, scale_x * cos, y)
    scale_y = tf.sigmoid(raw[1]) + 0.01
    shear = tf.tanh(5 * raw[3])
    yx, yy = scale_y * sin, scale_y * cos
    return Pose(scale_x * cos + shear * yx, shear * yy - scale_x * sin, x, yx, yy, y)


def compose(outer: Pose, inner: Pose) -> Pose:
    """The matrix product outer @ inner."""
    return Pose(
        outer.xx * inner.xx + outer.xy * inner.yx,
        outer.xx * inner.xy + outer.xy * inner.yy,
        outer.xx * inner.x + outer.xy * inner.y + outer.x,
        outer.yx * inner.xx + outer.yy * inner.yx,
        outer.yx * inner.xy + outer.yy * inner.yy,
        outer.yx * inner.x + outer.yy * inner.y + outer.y,
    )


def as_matrices(vectors: tf.Tensor) -> tf.Tensor:
    """[..., 6] -> [..., 2, 3]"""
    return tf.stack(tf.split(vectors, 2, axis=-1), axis=-2)
