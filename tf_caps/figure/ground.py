"""The smooth ground behind a figure.

A ground changes slowly and a figure has edges. So the ground is fitted to the pixels that no edges
enclose, which serves thin ink and filled shapes alike, and then to all that agree with that fit.
Nothing asks which of the two is darker.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_caps.figure.sampling import filtered, gaussian

# The ground is held in this many cells a side, and fitted at these blurs, as shares of the side.
_CELLS = 24
_BLURS = (0.5, 0.25, 0.25, 0.12, 0.12, 0.06, 0.04)
# Differences of less than two grey levels are rounding.
_FAINTEST = 2 / 255
# The share of a ground's departure from a plane that the fit may miss, as at the rim of a shadow.
_MISSED = 0.1


class Ground(NamedTuple):
    """`colors` [B,C,n,n], and how far its own pixels tend to lie from them, `noise` [B,1,1,1]."""

    colors: tf.Tensor
    noise: tf.Tensor


def fit_ground(maps: tf.Tensor, known: tf.Tensor) -> Ground:
    """The ground of square `maps` [B,C,n,n], of which only the points `known` [B,1,n,n] count."""
    free = known * (1 - _enclosed(_widened(_edges(maps, known))))
    # A figure may leave no pixel free, and then any will do.
    ground = _fit(maps, free + 1e-4 * known)

    away = known * distance(maps, ground.colors)
    differs = _above(away, noise_floor(ground.noise, contrast(away), 0.2))
    return _fit(maps, known * (1.0001 - _widened(differs)))


def smooth_colors(maps: np.ndarray, weights: np.ndarray, finest: float) -> tf.Tensor:
    """[B,C,n,n]: the ground of square `maps`, given which points are ground, [B,1,n,n].

    It follows no detail that is finer than the share `finest` of the side.
    """
    return _traced_fit(maps.shape[-1], maps.shape[1], finest)(maps, weights).colors


def distance(maps: tf.Tensor, colors: tf.Tensor) -> tf.Tensor:
    """[B,1,h,w], on the scale of one channel."""
    return tf.sqrt(tf.reduce_mean(tf.square(maps - colors), 1, keepdims=True) + 1e-12)


def contrast(away: tf.Tensor) -> tf.Tensor:
    """[B,1,1,1]: how far from the ground the figure's full ink is, given every pixel's distance."""
    weights = tf.square(tf.square(away))
    return _total(weights * away) / (_total(weights) + 1e-20)


def noise_floor(noise: tf.Tensor, full: tf.Tensor, share: float) -> tf.Tensor:
    """The distance that is still ground: that of its `noise`, or a `share` of the `full` ink's."""
    return tf.maximum(tf.maximum(4 * noise, share * full), _FAINTEST)


def _fit(maps: tf.Tensor, weights: tf.Tensor) -> Ground:
    if tf.executing_eagerly():
        return _plane_and_blurs(maps, weights)
    colors, noise = _traced_fit(maps.shape[-1], maps.shape[1])(maps, weights)
    colors.set_shape(maps.shape)
    return Ground(colors, noise)


@functools.cache
def _traced_fit(
    size: int, channels: int | None, finest: float = 0.0
) -> Callable[[tf.Tensor, tf.Tensor], Ground]:
    """Most of a framing's ops are these, and tracing them takes seconds."""
    specs = [tf.TensorSpec([None, count, size, size]) for count in (channels, 1)]
    return tf.function(functools.partial(_plane_and_blurs, finest=finest), specs, autograph=False)


def _plane_and_blurs(maps: tf.Tensor, weights: tf.Tensor, finest: float = 0.0) -> Ground:
    """A plane, then blurs. Each fits what is left, and fades out where no pixel has weight."""
    size, plane = maps.shape[-1], _plane(maps, weights)
    pool = gaussian(_CELLS, size, 0.4 / _CELLS)
    sums, mass = filtered(weights * (maps - plane), pool), filtered(weights, pool)
    fitted = tf.zeros_like(sums)
    doubt = 0.05 * tf.reduce_max(mass, [2, 3], keepdims=True) + 1e-12
    for deviation in (each for each in _BLURS if each >= finest):
        blur = gaussian(_CELLS, _CELLS, deviation)
        fitted += filtered(sums - mass * fitted, blur) / (filtered(mass, blur) + doubt)
    colors = plane + filtered(fitted, gaussian(size, _CELLS, 0.5 / _CELLS))
    noise = _total(weights * distance(maps, colors)) / (_total(weights) + 1e-12)
    bent = tf.sqrt(tf.reduce_mean(tf.square(fitted), [1, 2, 3], keepdims=True) + 1e-12)
    return Ground(colors, noise + _MISSED * bent)


def _plane(maps: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """The mean of `maps` under `weights`, plus their slope along each axis."""
    shares = weights / (_total(weights) + 1e-12)
    weighted, places = shares * maps, np.linspace(-1, 1, maps.shape[-1], dtype="float32")
    plane = _total(weighted)
    for axis, along in ((3, places[:, None]), (2, places)):
        share, sums = (tf.reduce_sum(each, axis, keepdims=True) for each in (shares, weighted))
        offsets = along - _total(share * along)
        plane += offsets * _total(sums * offsets) / (_total(share * offsets * offsets) + 0.01)
    return plane


def _edges(maps: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
    """[B,1,n,n] in [0, 1]: the strongest changes, if they stand out from the ground's grain."""
    size = maps.shape[-1]
    blur = gaussian(size, size, 1.5 / size)
    level = maps - _plane(maps, known)  # a slope would look like an edge where it ends
    change = distance(level, filtered(level * known, blur) / (filtered(known, blur) + 1e-6))
    grain = _total(known) / (_total(known / (change + _FAINTEST / 8)) + 1e-12)
    change = filtered(known * change, gaussian(size, size, 0.7 / size))
    return _above(
        change, tf.maximum(0.35 * tf.reduce_max(change, [2, 3], keepdims=True), 4 * grain)
    )


def _enclosed(edges: tf.Tensor) -> tf.Tensor:
    """The points with an edge on three of their four sides: a figure may touch the border."""
    before_and_after = []
    for axis in (2, 3):
        passed = tf.cumsum(edges, axis)
        before_and_after += [passed, tf.reduce_sum(edges, axis, keepdims=True) - passed + edges]
    return tf.clip_by_value(sum(tf.minimum(side, 1.0) for side in before_and_after) - 2, 0.0, 1.0)


def _above(values: tf.Tensor, limit: tf.Tensor) -> tf.Tensor:
    # A ramp, so that rounding cannot flip a pixel and move the answer.
    return tf.clip_by_value(2 * values / (limit + 1e-12) - 1.5, 0.0, 1.0)


def _widened(mask: tf.Tensor) -> tf.Tensor:
    size = mask.shape[-1]
    return tf.minimum(4 * filtered(mask, gaussian(size, size, 1 / size)), 1.0)


def _total(maps: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(maps, [2, 3], keepdims=True)
