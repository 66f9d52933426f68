"""An object's frame: where its ink lies and how far it spreads."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_caps.figure.sampling import Grid

# In its frame, a figure's larger deviation is this share of the side, as MNIST's digits' is.
SPREAD = 5.9 / 28
# Ink fades out of the figure between these many deviations from its centre.
_NEAR, _FAR = 2.8, 3.6


class Moments(NamedTuple):
    """Ink's `centre` and `deviation` [B,2] in rows and columns, and their `covariance` [B,1]."""

    centre: tf.Tensor
    deviation: tf.Tensor
    covariance: tf.Tensor

    def framing(self, size: tuple[int, int], spread: float = SPREAD) -> Grid:
        """The grid of `size`, with square cells, that the ink fills to its usual extent."""
        step = tf.reduce_max(
            self.deviation / (spread * np.array(size, "float32")), 1, keepdims=True
        )
        return Grid(self.centre, tf.concat([step, step], 1), size)

    def upright_framing(self, size: tuple[int, int]) -> Grid:
        """The same, leaning as the ink does. A flat figure, such as a dash, hardly leans."""
        # With `tf.split`, oneDNN's rewriter takes the maximum below for a leaky ReLU of one half.
        down, across = tf.square(self.deviation[:, :1]), tf.square(self.deviation[:, 1:])
        slant = tf.clip_by_value(self.covariance / tf.maximum(down, across / 2), -1.0, 1.0)
        across += slant * (slant * down - 2 * self.covariance)
        upright = self._replace(deviation=tf.sqrt(tf.concat([down, tf.abs(across)], 1)))
        return upright.framing(size)._replace(slant=slant)


def moments(ink: tf.Tensor, grid: Grid, rounds: int) -> Moments:
    """Of `ink` [B,rows,columns] on `grid`. Each of the `rounds` sheds specks that lie far out.

    With no ink at all, the figure is taken to fill the grid.
    """
    y, x = grid.offsets(0), grid.offsets(1)
    kept = ink
    centre, deviation = _moments(kept, y, x)
    for _ in range(rounds):
        spread = tf.reduce_max(deviation, 1)[:, None, None] + 1e-6
        squares = tf.square(y - centre[:, :1])[..., None] + tf.square(x - centre[:, 1:])[:, None]
        near = tf.clip_by_value((_FAR - tf.sqrt(squares + 1e-12) / spread) / (_FAR - _NEAR), 0, 1)
        kept = ink * near
        centre, deviation = _moments(kept, y, x)
    products = (y - centre[:, :1])[..., None] * (x - centre[:, 1:])[:, None]
    covariance = tf.reduce_sum(kept * products, [1, 2]) / (tf.reduce_sum(kept, [1, 2]) + 1e-20)
    is_blank = tf.reduce_sum(ink, [1, 2])[:, None] <= 0
    filling = SPREAD * grid.step * np.array(grid.size, "float32")
    deviation = tf.where(is_blank, filling, tf.maximum(deviation, grid.step / 2))
    return Moments(grid.centre + centre, deviation, covariance[:, None])


def as_pose(grid: Grid, sides: tf.Tensor) -> tf.Tensor:
    """[B,2,3]: the affine map from `grid` to pictures whose height and width are `sides` [B,2].

    As in every pose, x comes first, and both span [-1, 1] between their corner pixels' centres.
    """
    half = tf.maximum(sides - 1, 1.0) / 2
    reach = grid.step * (np.array(grid.size, "float32") - 1) / 2
    scale_y, scale_x = tf.unstack(reach / half, 2, 1)
    y, x = tf.unstack((grid.centre - (sides - 1) / 2) / half, 2, 1)
    zero = tf.zeros_like(x)
    shear = zero if grid.slant is None else grid.slant[:, 0] * reach[:, 0] / half[:, 1]
    return tf.reshape(tf.stack([scale_x, shear, x, zero, scale_y, y], 1), [-1, 2, 3])


def widened(frame: tf.Tensor, size: tuple[int, int], margin: int) -> tf.Tensor:
    """The `frame` [B,2,3] of a view of `size`, once that is padded by `margin` pixels in all."""
    height, width = (side - 1 for side in size)
    odd = margin % 2  # the spare pixel goes last
    wider = [[1 + margin / width, 0, odd / width], [0, 1 + margin / height, odd / height]]
    return placed_in(frame, tf.constant([[wider]], tf.float32))[:, 0] if margin else frame


def placed_in(frame: tf.Tensor, poses: tf.Tensor) -> tf.Tensor:
    """Poses [B,M,2,3] within `frame` [B,2,3], as poses in the picture: frame times pose."""
    linear = tf.reduce_sum(frame[:, None, :, :2, None] * poses[:, :, None], 3)
    return linear + frame[:, None] * tf.constant([0.0, 0.0, 1.0])


def _moments(ink: tf.Tensor, y: tf.Tensor, x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    centres, deviations = [], []
    for places, profile in ((y, tf.reduce_sum(ink, 2)), (x, tf.reduce_sum(ink, 1))):
        shares = profile / (tf.reduce_sum(profile, 1, keepdims=True) + 1e-20)
        centres.append(tf.reduce_sum(shares * places, 1))
        variance = tf.reduce_sum(shares * tf.square(places - centres[-1][:, None]), 1)
        deviations.append(tf.sqrt(variance + 1e-12))
    return tf.stack(centres, 1), tf.stack(deviations, 1)
