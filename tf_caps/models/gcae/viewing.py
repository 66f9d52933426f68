"""From a user's pictures to the views that the capsules draw."""

import itertools
from collections.abc import Iterable, Iterator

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


def see(config: GcaeConfig, pictures: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The views of float `pictures` [B,h,w,1 or 3], and their frames [B,2,3]."""
    if config.framing:
        views, frame, _ = config.framing.isolate(pictures)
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
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3) or min(pixels.shape[:2]) < 2:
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


def seen_batches(config: GcaeConfig, pictures: Iterable[ArrayLike]) -> Iterator[list[np.ndarray]]:
    """Views, frames and the pictures' sides, in order. Only a few pictures are held at once."""

    def rows() -> Iterator[tuple[np.ndarray, ...]]:
        alike = itertools.groupby(map(checked, pictures), lambda each: (each.shape, each.dtype))
        for ((height, width, _), _), run in alike:
            while batch := list(itertools.islice(run, _PIXELS_AT_ONCE // (height * width) + 1)):
                seen = map(np.asarray, see(config, as_floats(np.array(batch))))
                sides = np.full((len(batch), 2), (height, width), "float32")
                yield from zip(*seen, sides, strict=True)

    held, pixels = [], 0.0
    for row in rows():
        held.append(row)
        # A caller may keep each picture until it has its answer.
        if (pixels := pixels + row[2].prod()) > _PIXELS_HELD or len(held) == BATCH:
            yield list(map(np.array, zip(*held, strict=True)))
            held, pixels = [], 0.0
    if held:
        yield list(map(np.array, zip(*held, strict=True)))
