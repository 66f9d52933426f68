"""Draws a blanked region of a face, given its labels."""

from typing import Any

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

_STYLE = 192
_MAP_GAIN = 3.0  # by which the learned map of each state learns faster
_REDDEST = 25.0  # how strongly the reddest pixels outweigh the others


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
    `degree` [B,1] says how strongly that shows, on the scale of a `Gauge`.
    """

    def __init__(self, config: PhotographicConfig, shape: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        width, states, (rows, columns) = config.width, 3 * len(config.label_names), shape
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

    def call(
        self,
        windows: tf.Tensor,
        holes: tf.Tensor,
        levels: tf.Tensor,
        own: tf.Tensor,
        degree: tf.Tensor,
    ) -> tf.Tensor:
        """New windows, which count only inside their holes."""
        blank = tf.sign(holes)
        fill = mean_within(windows, tf.sign(blurred(blank, 7)) - blank)
        skips = [tf.concat([2 * (windows - fill[:, None, None]) * (1 - blank), blank], 3)]
        for convolve in self.down:
            skips.append(leaky(standardized(convolve(skips[-1]))))

        signs, strength = 2 * levels - 1, own * (2 * degree - 1)
        state = tf.concat([own * (1 - levels), own * levels, strength], 1)
        outside = skips[-1][..., : self.start_shape[2]]
        outside = tf.reshape(outside, [-1, outside.shape[1:].num_elements()])
        # This is all that it sees of the hole's content. Without it, lipstick would be lost.
        reddest = mean_within(windows, holes * _redness(windows, holes)) - fill
        given = [outside / 4, 2 * fill, 6 * reddest, signs, 3 * own, 3 * own * signs, 6 * strength]
        style = leaky_after_bias(self.to_style(tf.concat(given, 1)))

        maps = tf.reshape(self.to_start(style), [-1, *self.start_shape])
        maps = self.up[0](tf.concat([maps, skips[-1]], 3), style, state)
        coarse = self.to_coarse(maps)
        for depth, stage in enumerate(self.up[1:]):
            maps, coarse, skip = doubled(maps), doubled(coarse), skips[-2 - depth]
            if self.attend:
                skip = self.attend[depth](skip, maps)
            maps = stage(tf.concat([maps] + [skip] * self.has_skips, 3), style, state)
        detail = self.to_pixels(leaky(doubled(self.narrow(maps))))
        return fill[:, None, None] + doubled(coarse) + detail


def _redness(windows: tf.Tensor, holes: tf.Tensor) -> tf.Tensor:
    """[B,h,w,1]: 1 at the reddest pixel of each hole, and falling fast from there."""
    red = holes * (windows[..., :1] - windows[..., 1:2])
    return tf.exp(_REDDEST * (red - tf.reduce_max(red, [1, 2], keepdims=True)))
