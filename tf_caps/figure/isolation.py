"""From a picture of one figure to that figure alone, light on black and filling its frame.

A survey of the whole picture finds the figure roughly. A close look at its surroundings gives the
ground and the frame. Then the frame is cut from the picture itself.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.figure import sampling
from tf_caps.figure.frame import as_pose, moments
from tf_caps.figure.ground import Ground, contrast, distance, fit_ground, noise_floor
from tf_caps.figure.ruling import without_ruling
from tf_caps.figure.sampling import Grid, filtered, gaussian

_SURVEY, _CLOSE = 72, 48  # points a side
_CLOSE_SPREAD = 1 / 7  # the close look reaches 3.5 deviations to each side
# Thinner strokes than this, in pixels of the view, are widened towards it.
_THIN = 2.2


class Isolated(NamedTuple):
    """What is found in B pictures.

    Attributes:
        view: [B,H,W,C] in [0, 1]; all zero where there is no figure.
        frame: [B,2,3], the affine map from the view to the picture, both spanning [-1, 1].
        clutter: [B], 0 for a perfectly plain ground and above 1 where there is none.
    """

    view: tf.Tensor
    frame: tf.Tensor
    clutter: tf.Tensor


class _Look(NamedTuple):
    ground: Ground
    full: tf.Tensor  # [B,1,1,1], the contrast of full ink
    ink: tf.Tensor  # [B,1,n,n] in [0, 1]


@dataclass(frozen=True)
class Framing:
    """How figures are cut from pictures.

    Attributes:
        shape: (H, W, C) of a view. With one channel it holds the figure's distance from the ground
            in colour, and with three the difference in each.
        deslant: the frame leans as the figure does, so that the view shows it upright.
        on_black: the pictures hold nothing but the figure's ink, so no ground is looked for.
    """

    shape: tuple[int, int, int]
    deslant: bool = False
    on_black: bool = False

    def isolate(self, pictures: tf.Tensor, traced: bool = True) -> Isolated:
        """Finds the figure in `pictures` [B,h,w,1 or 3] of any size, uint8 or floats in [0, 1].

        The first `traced` call takes a second or two, which a few pictures do not repay.
        """
        pictures = as_floats(pictures)
        if traced and tf.executing_eagerly():
            return _traced(self, pictures.shape[3])(pictures)
        return _isolate(self, pictures)

    def view(self, pictures: tf.Tensor) -> tf.Tensor:
        return self.isolate(pictures).view


def surveyed(pictures: tf.Tensor) -> tuple[tf.Tensor, Grid]:
    """The ink [B,n,n] of float `pictures` on a coarse grid over all of them, and that grid."""
    look, grid = _survey(without_ruling(pictures), on_black=False)
    return look.ink[:, 0], grid


def as_floats(pictures: tf.Tensor) -> tf.Tensor:
    """Checks `pictures` [B,h,w,1 or 3], and brings uint8 ones into [0, 1]."""
    pictures = tf.convert_to_tensor(pictures)
    if pictures.shape.rank != 4 or pictures.shape[3] not in (1, 3, None):
        raise UsageError(
            f"Pictures must have shape [batch, height, width, 1 or 3], not {pictures.shape}."
        )
    if pictures.dtype.is_integer and pictures.dtype != tf.uint8:
        raise UsageError(f"Pictures must be uint8 or floats, not {pictures.dtype.name}.")
    return tf.cast(pictures, tf.float32) / (255 if pictures.dtype == tf.uint8 else 1)


@functools.cache
def _traced(framing: Framing, channels: int) -> Callable[[tf.Tensor], Isolated]:
    """A thousand small ops would take ten times as long one by one."""
    spec = tf.TensorSpec([None, None, None, channels])
    return tf.function(lambda pictures: _isolate(framing, pictures), [spec], autograph=False)


@tf.autograph.experimental.do_not_convert
def _isolate(framing: Framing, pictures: tf.Tensor) -> Isolated:
    size, channels = framing.shape[:2], framing.shape[2]
    pictures = pictures if framing.on_black else without_ruling(pictures)
    overall, survey = _survey(pictures, framing.on_black)
    # Ink counts by the ink around it, which a speck lacks.
    crowded = overall.ink * filtered(overall.ink, gaussian(_SURVEY, _SURVEY, 0.04))
    close = moments(crowded[:, 0], survey, rounds=3).framing((_CLOSE, _CLOSE), _CLOSE_SPREAD)
    nearby = _look(pictures, close, 0.15, framing.on_black)
    ink = moments(nearby.ink[:, 0], close, rounds=1)
    frame = ink.upright_framing(size) if framing.deslant else ink.framing(size)
    view = _cut(pictures, frame, close, nearby, channels)
    return Isolated(view, as_pose(frame, sampling.sides(pictures)), _clutter(overall))


def _survey(pictures: tf.Tensor, on_black: bool) -> tuple[_Look, Grid]:
    grid = sampling.whole(pictures, (_SURVEY, _SURVEY))
    return _look(pictures, grid, 0.25, on_black), grid


def _look(pictures: tf.Tensor, grid: Grid, floor: float, on_black: bool) -> _Look:
    maps, known = sampling.read(pictures, grid)
    black = Ground(tf.zeros_like(maps), tf.zeros_like(maps[:, :1, :1, :1]))
    ground = black if on_black else fit_ground(maps, known)
    away = known * distance(maps, ground.colors)
    full = contrast(away)
    return _Look(ground, full, _ink(away, noise_floor(ground.noise, full, floor), full))


def _cut(pictures: tf.Tensor, frame: Grid, close: Grid, look: _Look, channels: int) -> tf.Tensor:
    width = _stroke_width(look.ink) * close.step[:, :1] / frame.step[:, :1]
    maps, on_picture = sampling.read(pictures, frame, reach=1 + tf.nn.relu(_THIN - width))
    colors, on_ground = sampling.read(
        sampling.channels_last(look.ground.colors), frame.within(close)
    )
    away = on_picture * on_ground * distance(maps, colors)
    if channels == 3:
        differences = on_picture * on_ground * tf.abs(maps - colors) * tf.ones((3, 1, 1))
        away = tf.reduce_max(differences, 1, keepdims=True)
    full = contrast(away)
    ink = _ink(away, noise_floor(look.ground.noise * full / (look.full + 1e-12), full, 0.1), full)
    if channels == 3:
        ink *= differences / (away + 1e-12)
    return tf.ensure_shape(sampling.channels_last(ink), [pictures.shape[0], *frame.size, channels])


def _ink(away: tf.Tensor, floor: tf.Tensor, full: tf.Tensor) -> tf.Tensor:
    """0 up to `floor` and 1 at `full`. It fades out as a whole if `full` is no more than noise."""
    presence = tf.clip_by_value(4 * (full / floor - 1), 0.0, 1.0)
    return presence * tf.clip_by_value((away - floor) / tf.maximum(full - floor, 1e-6), 0.0, 1.0)


def _stroke_width(ink: tf.Tensor) -> tf.Tensor:
    """[B,1]: twice the ink's area over its outline, in points."""
    corner = ink[..., :-1, :-1]
    slopes = tf.square(ink[..., 1:, :-1] - corner) + tf.square(ink[..., :-1, 1:] - corner)
    return 2 * tf.reduce_sum(ink, [2, 3]) / tf.reduce_sum(tf.sqrt(slopes + 1e-12), [2, 3])


def _clutter(look: _Look) -> tf.Tensor:
    """A plain ground is quiet beside its figure, and reaches nearly all of the border."""
    border = np.pad(np.zeros((_SURVEY - 6,) * 2, "float32"), 3, constant_values=1)
    inked = tf.reduce_sum(tf.minimum(4 * look.ink, 1.0) * (border / border.sum()), [1, 2, 3])
    noise = (look.ground.noise / tf.maximum(look.full, 0.05))[:, 0, 0, 0]
    return inked / 0.1 + noise / 0.1
