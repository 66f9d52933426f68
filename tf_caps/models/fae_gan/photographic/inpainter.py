"""Draws a blanked region of a face, given its labels and a coarse copy of what was there."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.attention_norm import AttentionNormalization
from tf_caps.models.fae_gan.photographic.blocks import (
    blurred,
    doubled,
    he_convolution,
    leaky,
    leaky_after_bias,
    mean_within,
    standardized,
)
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig

_STYLE, _CELL = 192, 8
_OVERRULED = 0.1  # a change to a sketch by so much leaves a third of what was peculiar to the face
_MAP_GAIN = 3.0  # by which the learned map of each state learns faster


class Context(NamedTuple):
    """Of windows with a hole: the mean colour around it, and `maps` from a half to an eighth.

    `coarse` is the whole window less that colour, at an eighth of its size.
    """

    fill: tf.Tensor
    maps: list[tf.Tensor]
    coarse: tf.Tensor


class Sketch(NamedTuple):
    """A guess at a window's `coarse` copy from its context and labels, and what led to that."""

    coarse: tf.Tensor
    maps: tf.Tensor
    style: tf.Tensor
    state: tf.Tensor


class _Stage(Composite):
    """A convolution that a style scales and shifts."""

    def __init__(self, channels: int, map_shape: tuple[int, ...] | None) -> None:
        super().__init__(name="stage")
        self.convolve = he_convolution(channels, 3)
        self.styles = keras.layers.Dense(2 * channels, kernel_initializer="zeros", name="styles")
        self.maps = map_shape and self.add_weight((*map_shape, channels), "zeros", name="maps")

    def call(self, maps: tf.Tensor, style: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        gain, shift = tf.split(self.styles(style)[:, None, None], 2, -1)
        if self.maps is not None:
            shift += tf.tensordot(_MAP_GAIN * state, self.maps, 1)
        return leaky(standardized(self.convolve(maps)) * (1 + gain) + shift)


class Inpainter(Composite):
    """An encoder and a decoder with skips, for windows [B,h,w,3] and their holes [B,h,w,1].

    `levels` [B,C] are a face's labels, and `own` [B,C] marks the attribute whose hole it is.
    """

    def __init__(self, config: PhotographicConfig, shape: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        width, states, (rows, columns) = config.width, 2 * len(config.label_names), shape
        self.down = [he_convolution(width * times, 4, 2) for times in (1, 2, 3)]
        self.to_style = keras.layers.Dense(_STYLE, name="to_style")
        self.start_shape = (rows // 8, columns // 8, width)
        self.to_start = keras.layers.Dense(rows * columns // 64 * width, name="to_start")
        self.up = [
            _Stage(width * times, (states, rows // cell, columns // cell) if cell > 2 else None)
            for times, cell in ((3, 8), (2, 4), (1, 2))
        ]
        self.has_skips = config.skips != "none"
        self.attend = [
            AttentionNormalization(config.attention_width, "layer", name="attend")
            for _ in range(2 * (config.skips == "attention"))
        ]
        self.to_coarse = he_convolution(3, 1, gain=0.05)
        self.narrow = he_convolution(16, 3)
        self.to_pixels = he_convolution(3, 3, gain=0.05)

    def context(self, windows: tf.Tensor, holes: tf.Tensor) -> Context:
        blank = tf.sign(holes)
        fill = mean_within(windows, tf.sign(blurred(blank, 7)) - blank)
        maps = [tf.concat([2 * (windows - fill[:, None, None]) * (1 - blank), blank], 3)]
        for convolve in self.down:
            maps.append(leaky(standardized(convolve(maps[-1]))))
        coarse = tf.nn.avg_pool2d(windows, _CELL, _CELL, "VALID") - fill[:, None, None]
        return Context(fill, maps[1:], coarse)

    def sketch(self, context: Context, levels: tf.Tensor, own: tf.Tensor) -> Sketch:
        signs, state = 2 * levels - 1, tf.concat([own * (1 - levels), own * levels], 1)
        outside = context.maps[-1][..., : self.start_shape[2]]
        outside = tf.reshape(outside, [-1, outside.shape[1:].num_elements()])
        given = [outside / 4, 2 * context.fill, signs, 3 * own, 3 * own * signs]
        style = leaky_after_bias(self.to_style(tf.concat(given, 1)))
        maps = tf.reshape(self.to_start(style), [-1, *self.start_shape])
        maps = self.up[0](tf.concat([maps, context.maps[-1]], 3), style, state)
        return Sketch(self.to_coarse(maps), maps, style, state)

    def peculiar(self, context: Context, old: Sketch, new: Sketch) -> tf.Tensor:
        """What the `old` sketch missed of the face, such as its light, but not where it changes."""
        moved = tf.reduce_mean(tf.abs(new.coarse - old.coarse), 3, keepdims=True)
        return tf.exp(-moved / _OVERRULED) * (context.coarse - old.coarse)

    def draw(self, context: Context, new: Sketch, peculiar: tf.Tensor) -> tf.Tensor:
        """Windows [B,h,w,3], which count only inside their holes."""
        hint, maps = tf.stop_gradient(new.coarse + peculiar), new.maps
        for depth, stage in enumerate(self.up[1:]):
            maps, hint, skip = doubled(maps), doubled(hint), context.maps[-2 - depth]
            if self.attend:
                skip = self.attend[depth](skip, maps)
            given = [maps, 6 * hint] + [skip] * self.has_skips
            maps = stage(tf.concat(given, 3), new.style, new.state)
        detail = self.to_pixels(leaky(doubled(self.narrow(maps))))
        return context.fill[:, None, None] + doubled(hint) + detail
