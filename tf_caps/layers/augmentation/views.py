"""Randomly placed and distorted views of images, drawn by the template renderer."""

import math
from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.capsules.poses import Pose, as_matrices
from tf_caps.layers.composite import Composite
from tf_caps.layers.replicas import uniform_noise
from tf_caps.layers.resizing import resized
from tf_caps.ops import render_templates
from tf_caps.ops.backend import Backend

# Points along each side of the grid of an elastic distortion.
_KNOTS = 5


class RandomView(Composite):
    """Puts images [B,h,w,C] on a black canvas `margin` pixels larger, then distorts them.

    It runs in the model, not in tf.data, so that `fit` on plain images follows the whole recipe.
    Each distortion is uniform within plus or minus its setting, times `strength`.

    Args:
        rotation: degrees.
        zoom: the log of the scale, drawn for each axis.
        shift: a fraction of the side.
        elastic: a fraction of the side, by which each point of a coarse grid moves on its own.
        flip: mirror half of the images.
        contrast: the log of a gain for each channel, and of a gamma.
    """

    def __init__(
        self,
        margin: int = 0,
        rotation: float = 0.0,
        zoom: float = 0.0,
        shear: float = 0.0,
        shift: float = 0.0,
        elastic: float = 0.0,
        flip: bool = False,
        contrast: float = 0.0,
        backend: Backend = "auto",
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.margin = margin
        self.ranges = (math.radians(rotation), zoom, zoom, shear, 2 * shift, 2 * shift)
        self.elastic = elastic
        self.flip = flip
        self.contrast = contrast
        self.backend = backend
        self.seeds = keras.random.SeedGenerator(seed)

    def call(self, images: tf.Tensor, strength: float = 1.0) -> tf.Tensor:
        if strength and self.contrast:
            gamma = tf.exp(strength * self.contrast * self._uniform(images, 1))
            gains = tf.exp(strength * self.contrast * self._uniform(images, images.shape[-1]))
            images = tf.minimum(gains[:, None, None] * images ** gamma[:, None, None], 1.0)
        if strength and self.elastic:
            knots = tf.reshape(self._uniform(images, 2 * _KNOTS**2), [-1, _KNOTS, _KNOTS, 2])
            size = images.shape[1:3]
            field = resized(knots, size, "bicubic")
            images = displace(images, strength * self.elastic * field * list(size))
        if strength and (any(self.ranges) or self.flip):
            images = self._warp(images, strength)
        if self.margin:
            images = place(
                images, canvas_offsets(self._uniform(images, 2), self.margin), self.margin
            )
        return images

    def _uniform(self, images: tf.Tensor, count: int) -> tf.Tensor:
        """[B, count] in [-1, 1]"""
        return uniform_noise(tf.repeat(images[:, 0, 0, :1], count, 1), 1.0, self.seeds)

    def _warp(self, images: tf.Tensor, strength: float) -> tf.Tensor:
        *draws, mirror = tf.unstack(self._uniform(images, 7), axis=1)
        angle, zoom_x, zoom_y, shear, x, y = (
            strength * limit * draw for limit, draw in zip(self.ranges, draws, strict=True)
        )
        scale_x, scale_y = tf.exp(zoom_x), tf.exp(zoom_y)
        if self.flip:
            scale_x = tf.where(mirror < 0, -scale_x, scale_x)
        height, width = images.shape[1:3]
        # Poses span [-1, 1] on both axes, so a rotation must allow for the sides' ratio.
        aspect = (width - 1) / (height - 1)
        cos, sin = tf.cos(angle), tf.sin(angle)
        xy, yy = scale_y * (shear * cos - sin), scale_y * (shear * sin + cos)
        pose = Pose(scale_x * cos, xy / aspect, x, scale_x * sin * aspect, yy, y)
        # The renderer fills with zero. Filling with the border's colour leaves no black corners.
        border = tf.concat([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]], 1)
        fill = tf.reduce_mean(border, 1)[:, None, None]
        poses = as_matrices(pose.vector())[:, None]
        warped = render_templates((images - fill)[:, None], poses, (height, width), self.backend)
        return tf.squeeze(warped, 1) + fill


def displace(images: tf.Tensor, offsets: tf.Tensor) -> tf.Tensor:
    """Each pixel of images [B,H,W,C] reads from `offsets` [B,H,W,2] rows and columns away."""
    height, width, channels = images.shape[1:]
    down, right = tf.unstack(offsets, axis=-1)
    y = tf.clip_by_value(down + tf.range(height, dtype=tf.float32)[:, None], 0, height - 1)
    x = tf.clip_by_value(right + tf.range(width, dtype=tf.float32), 0, width - 1)
    top, left = tf.minimum(tf.floor(y), height - 2), tf.minimum(tf.floor(x), width - 2)
    first = height * width * tf.range(tf.shape(images)[0])[:, None, None]
    corner = first + tf.cast(top * width + left, tf.int32)
    pixels = tf.reshape(images, [-1, channels])
    a, b, c, d = (tf.gather(pixels, corner + step) for step in (0, 1, width, width + 1))
    across, below = (x - left)[..., None], (y - top)[..., None]
    upper, lower = a + across * (b - a), c + across * (d - c)
    return upper + below * (lower - upper)


def canvas_offsets(uniform: tf.Tensor, margin: int) -> tf.Tensor:
    """Maps uniform numbers in [-1, 1] to 0..margin. As in SCAE's code, 0 is half as likely."""
    return tf.minimum(tf.cast((uniform + 1) / 2 * (margin + 0.5) + 0.5, tf.int32), margin)


def place(images: tf.Tensor, offsets: tf.Tensor, margin: int) -> tf.Tensor:
    """Pads images [B,h,w,C] by `margin` in all, with offsets [B,2] rows above and columns left."""
    rows, columns = (
        tf.one_hot(offsets[:, axis, None] + tf.range(side), side + margin)
        for axis, side in enumerate(images.shape[1:3])
    )
    return tf.einsum("bixc,biy->byxc", tf.einsum("bijc,bjx->bixc", images, columns), rows)
