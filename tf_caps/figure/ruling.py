"""Erases the ruling of lined or squared paper, which is ground although it has edges.

A rule is a thin, straight line that runs from one side of the picture to the other.
"""

import numpy as np
import tensorflow as tf

from tf_caps.figure.ground import contrast
from tf_caps.figure.sampling import channels_last, resizing

# Rules are sought in at most so many rows, each of which is read in a few bands.
_ROWS, _BANDS = 256, 12
_OUTER = [0, 1, _BANDS - 2, _BANDS - 1]  # a figure may hide a rule in the others
_RISES = np.linspace(-0.12, 0.12, 25, dtype="float32")  # across the picture, in its heights
_FAINTEST = 4 / 255
_FINE = 48  # with more rows than this, a hairline may lie a row beside the straight one
_GLANCE = 32  # points a side


def without_ruling(pictures: tf.Tensor) -> tf.Tensor:
    """`pictures` [B,h,w,C] as they are, unless a figure stands on rules in them."""
    grey = tf.reduce_mean(pictures, 3)
    level, upright = _rules(grey), _rules(tf.transpose(grey, [0, 2, 1]))

    def erased() -> tf.Tensor:
        before, turn = tf.transpose(pictures, [0, 3, 1, 2]), [0, 1, 3, 2]
        after = tf.transpose(_erased(tf.transpose(_erased(before, level), turn), upright), turn)
        is_right = _were_rules(before, after, tf.maximum(_count(level), _count(upright)))
        return tf.where(is_right, channels_last(after), pictures)

    is_ruled = tf.reduce_sum(level) + tf.reduce_sum(upright) > 0
    return tf.ensure_shape(tf.cond(is_ruled, erased, lambda: pictures), pictures.shape)


def _rules(grey: tf.Tensor) -> tf.Tensor:
    """[B,rows,bands]: 1 where a nearly level rule of `grey` [B,h,w] lies."""
    count, height, width = tf.unstack(tf.shape(grey))
    rows = tf.minimum(height, _ROWS)
    bands = resizing(rows, height) @ tf.matmul(grey, resizing(_BANDS, width), transpose_b=True)
    ridges = bands - resizing(rows, rows, 3 + tf.cast(rows, tf.float32) / 20) @ bands
    outer = tf.gather(ridges, _OUTER, axis=2)
    side = tf.where(tf.reduce_sum(outer * outer * outer, [1, 2], keepdims=True) > 0, 1.0, -1.0)
    grain = tf.math.top_k(tf.reshape(tf.abs(outer), [count, 4 * rows]), 2 * rows).values[:, -1]
    peak = contrast(tf.nn.relu(side * outer)[:, None])[:, 0, 0, 0]
    least = tf.maximum(tf.maximum(0.25 * peak, 2.2 * grain), _FAINTEST)
    is_ridge = tf.cast(side * ridges > least[:, None, None], tf.float32)
    slack = tf.cast(rows > _FINE, tf.float32)
    is_near = tf.maximum(is_ridge, slack * _beside(is_ridge))

    rises = tf.cast(rows, tf.float32) * _RISES[:, None] * np.linspace(-0.5, 0.5, _BANDS, dtype="f")
    shifts, own = tf.cast(tf.round(rises), tf.int32)[:, None], tf.range(rows)[:, None]
    places = tf.clip_by_value(own + shifts, 0, rows - 1) * _BANDS + np.arange(_BANDS, dtype="i")
    along = tf.gather(tf.reshape(is_near, [count, rows * _BANDS]), places, axis=1)
    weights = np.where(np.isin(range(_BANDS), _OUTER), _BANDS, 1).astype("float32")
    is_rule = tf.cast(tf.reduce_sum(along * weights, 3) >= 4 * _BANDS + 3, tf.float32)
    lines = (
        tf.clip_by_value(own - shifts, 0, rows - 1) + rows * tf.range(len(_RISES))[:, None, None]
    )
    found = tf.reduce_max(tf.gather(tf.reshape(is_rule, [count, -1]), lines, axis=1), 1)
    return found + slack * (is_ridge * tf.maximum(found, _beside(found)) - found)


def _beside(mask: tf.Tensor) -> tf.Tensor:
    """Whether the row above or below is set in `mask` [B,rows,bands]."""
    padded = tf.pad(mask, [(0, 0), (1, 1), (0, 0)])
    return tf.maximum(padded[:, 2:], padded[:, :-2])


def _erased(maps: tf.Tensor, rules: tf.Tensor) -> tf.Tensor:
    """`maps` [B,C,h,w] with their `rules` filled from above and below."""
    height, width, rows = tf.shape(maps)[2], tf.shape(maps)[3], tf.shape(rules)[1]
    mask = tf.minimum(3 * tf.matmul(rules, resizing(width, _BANDS), transpose_b=True), 1.0)[:, None]
    places = tf.cast(tf.range(rows), tf.float32)
    nearest = 1 / tf.square(tf.square(1 + tf.abs(places[:, None] - places)))
    known, up = 1 - mask + 1e-6, resizing(height, rows)
    filled = nearest @ (known * (resizing(rows, height) @ maps)) / (nearest @ known)
    change = tf.minimum(2 * (up @ mask), 1.0) * (up @ filled - maps)
    # A stroke that runs along a rule keeps whatever it has beyond the rule's own strength.
    across = tf.abs(tf.cast(2 * tf.range(width) + 1, tf.float32) / tf.cast(width, tf.float32) - 1)
    strength = 1.2 * contrast(tf.abs(change) * tf.cast(across > 2 / 3, tf.float32))
    return maps + tf.maximum(tf.minimum(change, strength), -strength)


def _were_rules(before: tf.Tensor, after: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """[B,1,1,1]: whether the `count` [B] lines that were erased from maps were no figure's strokes.

    Those also span a picture that was cropped closely. But they are few and as strong as the rest
    of the figure, and that rest reaches the picture's sides too.
    """
    down, across = (resizing(_GLANCE, tf.shape(after)[axis]) for axis in (2, 3))
    blur = resizing(_GLANCE, _GLANCE, 4.0)

    def detail(maps: tf.Tensor) -> tf.Tensor:
        small = tf.matmul(down @ maps, across, transpose_b=True)
        return tf.reduce_max(tf.abs(small - tf.matmul(blur @ small, blur, transpose_b=True)), 1)

    left = detail(after)
    figure, lines = (tf.reduce_max(each, [1, 2]) for each in (left, detail(before - after)))
    sides = tf.reduce_max([left[:, 0], left[:, -1], left[:, :, 0], left[:, :, -1]], 2)
    reached = tf.reduce_sum(tf.cast(sides + _FAINTEST > 0.6 * figure, tf.float32), 0)
    return ((reached < 2) & ((count > 2) | (lines < 0.7 * figure)))[:, None, None, None]


def _count(rules: tf.Tensor) -> tf.Tensor:
    middle = tf.pad(rules[:, :, _BANDS // 2], [(0, 0), (1, 0)])
    return tf.reduce_sum(tf.nn.relu(middle[:, 1:] - middle[:, :-1]), 1)
