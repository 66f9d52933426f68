"""Reads grids of points from pictures, as products with a matrix for each axis.

Maps are [B,C,rows,columns] here, so that both products apply to the last two axes.
"""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf


class Grid(NamedTuple):
    """Points around `centre` [B,2] that lie `step` [B,2] apart: rows, then columns, in pixels.

    With a `slant` [B,1], a row lies that far to the right for each pixel that it lies lower.
    """

    centre: tf.Tensor
    step: tf.Tensor
    size: tuple[int, int]
    slant: tf.Tensor | None = None

    def offsets(self, axis: int) -> tf.Tensor:
        """[B,n]: each point's distance from the centre."""
        count = self.size[axis]
        return self.step[:, axis, None] * (np.arange(count, dtype="float32") - (count - 1) / 2)

    def points(self, axis: int) -> tf.Tensor:
        return self.centre[:, axis, None] + self.offsets(axis)

    def within(self, other: "Grid") -> "Grid":
        """The same points, in the indices of those of an upright `other` with square cells."""
        middle = (np.array(other.size, "float32") - 1) / 2
        centre = (self.centre - other.centre) / other.step + middle
        return self._replace(centre=centre, step=self.step / other.step)


def sides(pictures: tf.Tensor) -> tf.Tensor:
    """[B,2]: the height and width of pictures [B,h,w,C]."""
    shape = tf.shape(pictures)
    return tf.ones([shape[0], 1]) * tf.cast(shape[1:3], tf.float32)


def whole(pictures: tf.Tensor, size: tuple[int, int]) -> Grid:
    """The grid that stretches over pictures [B,h,w,C]."""
    return Grid((sides(pictures) - 1) / 2, sides(pictures) / np.array(size, "float32"), size)


def read(pictures: tf.Tensor, grid: Grid, reach: tf.Tensor | float = 1.0) -> tuple[tf.Tensor, ...]:
    """Pictures [B,h,w,C] on `grid`, and how much of each point lies on them, [B,1,rows,columns].

    A point is the mean of the pixels within `reach` [B,1] steps, so that no stroke is missed.
    """
    count, height, width, channels = tf.unstack(tf.shape(pictures))
    radius = tf.maximum(reach * grid.step, 1.0)
    down, rows_on = _tents(grid.points(0), radius[:, 0], height)
    rows = down @ tf.reshape(pictures, [count, height, width * channels])
    rows = tf.reshape(rows, [count, grid.size[0], width, channels])
    if grid.slant is not None:
        points = grid.points(1)[:, None] + (grid.slant * grid.offsets(0))[..., None]
        across, on = _tents(tf.reshape(points, [count, math.prod(grid.size)]), radius[:, 1], width)
        maps = tf.reshape(across, [count, *grid.size, width]) @ rows
        on = rows_on[..., None] * tf.reshape(on, [count, *grid.size])
        return tf.transpose(maps, [0, 3, 1, 2]), on[:, None]
    across, columns_on = _tents(grid.points(1), radius[:, 1], width)
    rows = tf.reshape(tf.transpose(rows, [0, 3, 1, 2]), [count, channels * grid.size[0], width])
    maps = tf.reshape(tf.matmul(rows, across, transpose_b=True), [count, channels, *grid.size])
    return maps, rows_on[:, None, :, None] * columns_on[:, None, None]


def channels_last(maps: tf.Tensor) -> tf.Tensor:
    return tf.transpose(maps, [0, 2, 3, 1])


def filtered(maps: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    """Applies `matrix` [m,n] along both axes of square maps [B,C,n,n]."""
    (size, own), shape = matrix.shape, tf.shape(maps)
    for rows in (own, size):
        maps = tf.reshape(maps, [-1, own]) @ np.float32(matrix.T)
        maps = tf.transpose(tf.reshape(maps, [-1, rows, size]), [0, 2, 1])
    return tf.reshape(maps, [shape[0], shape[1], size, size])


def gaussian(size: int, own: int, deviation: float) -> np.ndarray:
    """[size,own]: resizes an axis, and blurs it by a `deviation` that is a share of its length."""
    new, old = ((np.arange(count) + 0.5) / count for count in (size, own))
    weights = np.exp(-0.5 * ((new[:, None] - old) / deviation) ** 2)
    weights[weights < 1e-6] = 0  # subnormal numbers are slow
    return weights / weights.sum(1, keepdims=True)


def resizing(
    size: int | tf.Tensor, own: int | tf.Tensor, reach: tf.Tensor | float = 1.0
) -> tf.Tensor:
    """[size,own]: resizes an axis whose length is known only at run time, as `read` does."""
    step = tf.cast(own, tf.float32) / tf.cast(size, tf.float32)
    points = (tf.cast(tf.range(size), tf.float32) + 0.5) * step - 0.5
    return _tents(points[None], tf.maximum(reach * step, 1.0)[None], own)[0][0]


def _tents(points: tf.Tensor, radius: tf.Tensor, size: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Weights [B,n,size] that sum to 1 near the picture, and each point's share on it, [B,n]."""
    pixels, last = tf.cast(tf.range(size), tf.float32), tf.cast(size - 1, tf.float32)
    weights = tf.nn.relu(radius[:, None, None] - tf.abs(points[..., None] - pixels))
    weights /= tf.reduce_sum(weights, -1, keepdims=True) + 1e-12
    beyond = tf.maximum(-points, points - last)
    return weights, tf.clip_by_value(1 - beyond / radius[:, None], 0.0, 1.0)
