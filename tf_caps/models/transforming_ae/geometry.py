"""The one convention for images and poses.

A point is (x, y) in pixels from the centre of the image, with x to the right and y down. A matrix
[2,3] takes a point of the input to its place in the target. Angles are in degrees, anticlockwise
on the screen, as in Pillow, SciPy and OpenCV.
"""

import math

import numpy as np
import tensorflow as tf

from tf_caps.ops.backend import is_compiling


def image_center(shape: tuple[int, ...]) -> np.ndarray:
    """The (column, row) at which the point (0, 0) lies in an image of `shape` (H, W, ...)."""
    return np.array([shape[1] - 1, shape[0] - 1], np.float32) / 2


def similarities(shifts: tf.Tensor, angles: tf.Tensor) -> tf.Tensor:
    """The matrices [B,2,3] that turn by `angles` [B] and then move by `shifts` [B,2]."""
    radians = angles * (math.pi / 180)
    cos, sin = tf.cos(radians), tf.sin(radians)
    entries = [cos, sin, shifts[:, 0], -sin, cos, shifts[:, 1]]
    return tf.reshape(tf.stack(entries, 1), [-1, 2, 3])


def roll(images: tf.Tensor, shifts: tf.Tensor) -> tf.Tensor:
    """Moves images [B,H,W,C] by `shifts` [B,2]. What leaves on one side enters on the other."""
    height, width = images.shape[1:3]
    # The op's own WRAP mode does not interpolate across the seam, so it reads from a tiling.
    x, y = tf.unstack(-shifts % [width, height], axis=1)
    one, zero = tf.ones_like(x), tf.zeros_like(x)
    tiled = tf.tile(images, [1, 2, 2, 1])
    return _resample(tiled, [one, zero, x, zero, one, y], (height, width))


def warp(images: tf.Tensor, matrices: tf.Tensor) -> tf.Tensor:
    """Applies invertible `matrices` [B,2,3] to images [B,H,W,C]: bilinear, and black outside."""
    center = image_center(images.shape[1:])
    inverse = tf.linalg.inv(matrices[..., :2])
    offset = center - tf.linalg.matvec(inverse, center + matrices[..., 2])
    rows = tf.reshape(tf.concat([inverse, offset[..., None]], 2), [-1, 6])
    return _resample(images, tf.unstack(rows, axis=1), images.shape[1:3])


def _resample(images: tf.Tensor, to_source: list[tf.Tensor], size: tuple[int, int]) -> tf.Tensor:
    if is_compiling():
        return _interpolated(images, to_source, size)
    transforms = tf.pad(tf.stack(to_source, 1), [[0, 0], [0, 2]])
    resampled = tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=transforms,
        output_shape=list(size),
        fill_value=0.0,
        interpolation="BILINEAR",
    )
    return tf.ensure_shape(resampled, [images.shape[0], *size, images.shape[3]])


def _interpolated(
    images: tf.Tensor, to_source: list[tf.Tensor], size: tuple[int, int]
) -> tf.Tensor:
    """The same for XLA, which has no kernel for that op."""
    a, b, c, d, e, f = (each[:, None, None, None] for each in to_source)
    y, x = np.indices(size, "float32")[..., None]
    rows, columns = (
        tf.nn.relu(1 - tf.abs(place - tf.range(side, dtype=tf.float32)))
        for place, side in zip(
            (d * x + e * y + f, a * x + b * y + c), images.shape[1:3], strict=True
        )
    )
    return tf.einsum("byxh,byxhc->byxc", rows, tf.einsum("byxw,bhwc->byxhc", columns, images))
