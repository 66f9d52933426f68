"""From a user's pictures to the views that the capsules draw."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tf_caps.errors import UsageError
from tf_caps.figure.isolation import as_floats
from tf_caps.models.gcae.config import GcaeConfig

#: A view with nothing brighter is blank.
FAINT = 0.05
BATCH = 64

_PIXELS_AT_ONCE, _PIXELS_HELD = 60_000, 20_000_000
_LUMA = (0.299, 0.587, 0.114)
# Beyond this share of the way from a view's centre to its sides, little is figure.
_RIM = 0.78


def see(
    config: GcaeConfig, pictures: tf.Tensor, on_black: bool = False
) -> tuple[tf.Tensor, tf.Tensor]:
    """The views of float `pictures` [B,h,w,1 or 3], and their frames [B,2,3]."""
    if config.framing:
        views, frame, _ = replace(config.framing, on_black=on_black).isolate(pictures)
        return without_fog(views), frame
    if pictures.shape[1:3] != config.shape[:2]:
        pictures = tf.image.resize(pictures, config.shape[:2], antialias=True)
    views = pictures * tf.ones(3)
    if config.shape[2] == 1:
        views = tf.reduce_sum(views * _LUMA, 3, keepdims=True)
    views = tf.ensure_shape(views, [None, *config.shape])
    return views, tf.tile(tf.eye(2, 3)[None], [tf.shape(views)[0], 1, 1])


def cleared(config: GcaeConfig, views: tf.Tensor) -> tf.Tensor:
    """The views of a data set, as `see` would give them."""
    return without_fog(views) if config.framing else views


def without_fog(views: tf.Tensor) -> tf.Tensor:
    """Dense noise reaches a view as a grey fog. Its level is read near the rim, and taken away."""
    y, x = (np.linspace(-1, 1, side) for side in views.shape[1:3])
    rim = np.flatnonzero(np.hypot(y[:, None], x) > _RIM)
    levels = tf.gather(tf.reshape(tf.reduce_max(views, 3), [-1, y.size * x.size]), rim, axis=1)
    fog = tf.minimum(2 * tf.math.top_k(levels, len(rim) // 3 + 1).values[:, -1], 0.5)
    return tf.nn.relu(views - fog[:, None, None, None]) / (1 - fog[:, None, None, None])


def checked(picture: ArrayLike) -> np.ndarray:
    """[h,w,1 or 3], uint8 or float32."""
    pixels = np.asarray(picture)
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3) or not pixels.size:
        raise UsageError(
            f"A picture must have shape [h,w] or [h,w,1 or 3], not {list(np.shape(picture))}. "
            "Put a single picture in a list."
        )
    if pixels.dtype != np.uint8 and not np.all((pixels >= 0) & (pixels <= 1)):
        raise UsageError("Pictures must be uint8, or floats in [0, 1] without NaN. Rescale them.")
    return pixels if pixels.dtype == np.uint8 else pixels.astype("float32")


def as_bytes(picture: ArrayLike) -> np.ndarray:
    """uint8 [h,w,1 or 3]"""
    pixels = checked(picture)
    return pixels if pixels.dtype == np.uint8 else np.rint(255 * pixels).astype("uint8")


def seen(
    config: GcaeConfig, pictures: np.ndarray, on_black: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """As `see`, a few `pictures` at a time."""
    count = _PIXELS_AT_ONCE // (pictures.shape[1] * pictures.shape[2]) + 1
    pieces = np.split(pictures, range(count, len(pictures), count))
    views, frames = zip(*(see(config, as_floats(each), on_black) for each in pieces), strict=True)
    return np.concatenate(views), np.concatenate(frames)


def seen_batches(
    config: GcaeConfig, pictures: Iterable[ArrayLike]
) -> Iterator[tuple[list[np.ndarray], list[np.ndarray]]]:
    """A few pictures at a time, with their views, their frames and their sides."""

    def with_views(batch: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        alike = itertools.groupby(batch, lambda each: (each.shape, each.dtype))
        pieces = [seen(config, np.array(list(run))) for _, run in alike]
        sides = np.array([each.shape[:2] for each in batch], "float32")
        return batch, [*map(np.concatenate, zip(*pieces, strict=True)), sides]

    batch: list[np.ndarray] = []
    for picture in map(checked, pictures):
        batch.append(picture)
        if len(batch) == BATCH or sum(each.size for each in batch) > _PIXELS_HELD:
            yield with_views(batch)
            batch = []
    if batch:
        yield with_views(batch)
