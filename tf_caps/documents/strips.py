"""Turns the picture of one line into a *strip*: level, upright, of one size and one contrast.

It is written in stock TensorFlow ops, since an export does the same.
"""

from typing import Any

import numpy as np
import tensorflow as tf

#: A strip's rows, the height of its small letters, and the row that runs through their middle.
HEIGHT, X_HEIGHT, MIDDLE = 40, 14, 22
#: Blank columns at each end.
MARGIN = 8
_CELLS = 7  # the side of the window in which some paper shows
_FAINTEST = 0.04
_FLOOR, _FULL = 0.15, 0.9  # of a line's contrast
# Small letters fill the band. Few reach below it, so that ink there speaks against a place.
_BAND = np.array([-0.2] * 4 + [1.0] * X_HEIGHT + [-0.6] * 4, "float32")


def darkness(grey: tf.Tensor, window: tf.Tensor) -> tf.Tensor:
    """[h,w]: how much darker than its paper each pixel is. No stroke is `window` pixels wide."""
    size = tf.shape(grey)
    cells = tf.cast(tf.math.ceil(tf.cast(size, tf.float32) * _CELLS / window), tf.int32)
    coarse = tf.image.resize(grey[None, ..., None], tf.minimum(cells, size), "area")
    paper = -tf.nn.max_pool2d(-tf.nn.max_pool2d(coarse, _CELLS, 1, "SAME"), _CELLS, 1, "SAME")
    paper = tf.image.resize(paper, size)[0, ..., 0]
    # Without a floor, the noise of a black surround would look like ink.
    return tf.nn.relu(paper - grey) / tf.maximum(paper, 0.5 * tf.reduce_max(paper) + 1e-3)


def dark_on_light(grey: tf.Tensor) -> tf.Tensor:
    """`grey` [h,w], inverted if its fine detail is light."""
    size = tf.shape(grey)
    cells = tf.maximum(size // tf.maximum(tf.reduce_min(size) // 30, 24), 1)
    around = tf.image.resize(tf.image.resize(grey[..., None], cells, "area"), size)[..., 0]
    detail = grey - around
    return tf.where(tf.reduce_sum(detail * detail * detail) > 0, 1 - grey, grey)


def measured_x_height(dark: tf.Tensor) -> tf.Tensor:
    """The rows of a line's `dark` [h,w] over which its ink is dense."""
    ink, height = _ink(dark, _contrast(dark)), tf.shape(dark)[0]
    # In blocks as wide as the line is high, since it may rise or bend.
    blocks = tf.image.resize(ink[..., None], [height, tf.shape(dark)[1] // height + 1], "area")
    blocks, rows = blocks[..., 0], tf.cast(tf.range(height), tf.float32)[:, None]
    weights = tf.square(_along(blocks, 3))
    centres = tf.reduce_sum(weights * rows, 0) / (tf.reduce_sum(weights, 0) + 1e-9)
    columns = tf.cast(tf.range(tf.shape(blocks)[1]), tf.float32)
    level = _sampled(blocks, rows + centres - tf.reduce_mean(rows), columns)
    profile = tf.reduce_sum(level, 1)
    dense = tf.reduce_sum(tf.square(profile)) / (tf.reduce_sum(profile) + 1e-9) + 1e-9
    return tf.reduce_sum(tf.clip_by_value(0.5 + 3 * (profile / dense - 0.6), 0, 1))


def line_strip(picture: tf.Tensor, x_height: float | None, slant: float) -> tf.Tensor:
    """The ink of a line's `picture` [h,w,C]. It has this `x_height`, unless it plainly has not."""
    grey = dark_on_light(tf.reduce_mean(picture, 2))
    height, width = tf.unstack(tf.cast(tf.shape(grey), tf.float32))
    dark = darkness(grey, height)
    measured = tf.maximum(measured_x_height(dark), 4)
    expected = x_height or measured
    is_so = tf.abs(tf.math.log(measured / expected)) < x_height_noise(width / measured)
    return strip_of(dark, tf.where(is_so, expected, measured), slant)[0]


def x_height_noise(length: Any) -> Any:
    """Of the logarithm of a measure on text that is `length` x-heights long."""
    return 0.03 + length**-0.5


def strip_of(dark: tf.Tensor, x_height: tf.Tensor, slant: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """For a line's `dark` [h,w], whose letters lean by `slant` columns a row.

    Returns:
        The strip's ink [HEIGHT,W] in [0, 1], and where in `dark` its middle row runs, as x and
        y [W,2].
    """
    sides = tf.cast(tf.shape(dark), tf.float32)
    size = tf.maximum(tf.round(sides * X_HEIGHT / x_height), 1)
    small = tf.image.resize(dark[..., None], tf.cast(size, tf.int32), "bicubic", antialias=True)
    small = tf.pad(tf.nn.relu(small[..., 0]), [[X_HEIGHT] * 2, [MARGIN] * 2])
    contrast = _contrast(small)
    centres = _centres(_ink(small, contrast))
    rows = tf.range(HEIGHT, dtype=tf.float32)[:, None] - MIDDLE + 0.5
    columns = tf.cast(tf.range(tf.size(centres)), tf.float32)
    strip = _sampled(small, centres + rows, columns - slant * rows)
    # Ink is laid on unevenly, so each word gets a contrast of its own.
    powers = tf.square(tf.square(strip))
    sums = _along(tf.reduce_sum([powers * strip, powers], 1), 3 * X_HEIGHT + 1)
    doubt = 0.3 * tf.square(tf.square(contrast))
    local = (sums[0] + doubt * contrast) / (sums[1] + doubt)
    places = tf.stack([columns - MARGIN, centres - X_HEIGHT], 1) + 0.5
    return _ink(strip, local), places * (sides / size)[::-1]


def _centres(ink: tf.Tensor) -> tf.Tensor:
    """[w]: the row, with a fraction, that runs through the middle of the small letters."""
    near = _along(_along(ink, 5 * X_HEIGHT + 1), 5 * X_HEIGHT + 1)
    windows = tf.signal.frame(near, len(_BAND), 1, axis=0)
    # Not as a product of matrices, for which oneDNN would keep a kernel for every width.
    fits = tf.nn.relu(tf.reduce_sum(windows * _BAND[:, None], 1))
    best = tf.reduce_max(fits, 0)
    weights = best * tf.nn.relu(fits - 0.85 * best)
    rows = tf.cast(tf.range(tf.shape(fits)[0]), tf.float32)[:, None] + (len(_BAND) - 1) / 2
    sums = tf.reduce_sum([weights * rows, weights], 1)
    sums = _along(sums, 7 * X_HEIGHT + 1) + 1e-3 * tf.reduce_mean(sums, 1, keepdims=True)
    return sums[0] / (sums[1] + 1e-12)


def _contrast(dark: tf.Tensor) -> tf.Tensor:
    powers = tf.square(tf.square(dark))
    return tf.maximum(tf.reduce_sum(powers * dark) / (tf.reduce_sum(powers) + 1e-12), 3 * _FAINTEST)


def _ink(dark: tf.Tensor, contrast: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value((dark / contrast - _FLOOR) / (_FULL - _FLOOR), 0, 1)


def _along(maps: tf.Tensor, width: int) -> tf.Tensor:
    """The mean of `maps` [h,w] over an odd `width` of columns."""
    sums = tf.cumsum(tf.pad(tf.cast(maps, tf.float64), [[0, 0], [width // 2 + 1, width // 2]]), 1)
    return tf.cast(sums[:, width:] - sums[:, :-width], tf.float32) / width


def _sampled(picture: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    """`picture` [h,w] between its pixels, and 0 beyond them."""
    padded = tf.pad(picture, [[1, 2], [1, 2]])
    height, width = tf.unstack(tf.cast(tf.shape(picture), tf.float32))
    y, x = tf.clip_by_value(rows + 1, 0, height + 1), tf.clip_by_value(columns + 1, 0, width + 1)
    stride, flat = tf.shape(padded)[1], tf.reshape(padded, [-1])
    corner, down, right = tf.cast(y, tf.int32) * stride + tf.cast(x, tf.int32), y % 1, x % 1
    upper, lower = (
        (1 - right) * tf.gather(flat, start) + right * tf.gather(flat, start + 1)
        for start in (corner, corner + stride)
    )
    return (1 - down) * upper + down * lower
