"""Changes the colour of the photo's own pixels under a mask."""

from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.photographic.blocks import (
    blurred,
    doubled,
    halved,
    he_convolution,
    leaky,
    leaky_after_bias,
    sized,
)
from tf_caps.models.fae_gan.photographic.masks import surroundings
from tf_caps.models.fae_gan.photographic.tones import (
    blend,
    grey_of,
    levels_of,
    mean_under,
    tone_under,
    unmixed,
)

_WIDTHS = (16, 32, 48, 64)


class Retoucher(Composite):
    """A plain blend gives the mean colour, and a U-Net corrects it at half the size.

    It gives smooth maps alone: a mended mask, a shading, and a gain on the photo's fine detail.
    """

    def __init__(self, side: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.down = [he_convolution(width, 3, 1 + (width > _WIDTHS[0])) for width in _WIDTHS]
        self.places = self.add_weight((side // 8, side // 8, _WIDTHS[2]), "zeros", name="places")
        self.to_style = keras.layers.Dense(_WIDTHS[-1], name="to_style")
        self.up = [he_convolution(width, 3) for width in _WIDTHS[::-1]]
        self.styles = [
            keras.layers.Dense(2 * width, kernel_initializer="zeros", name="styles")
            for width in _WIDTHS[::-1]
        ]
        self.to_maps = he_convolution(6, 3, gain=0.01)

    def call(
        self, images: tf.Tensor, scores: tf.Tensor, mask: tf.Tensor, aim: tf.Tensor
    ) -> tf.Tensor:
        """The change that gives `images` [B,S,S,3] the tone `aim` under the `mask` [B,S,S,1].

        `scores` [B,h,w,1] are the finder's, from which the mask was made.
        """
        side, own = images.shape[1], tone_under(images, mask)
        shade = tf.math.log(grey_of(levels_of(images)) + 0.01)
        shade -= mean_under(shade, mask)
        detail = shade - doubled(halved(blurred(shade, 3)))
        grain = tf.sqrt(mean_under(detail**2, mask) + 1e-3)
        detail = 2 * tf.tanh(detail / (4 * grain))

        seen = [*map(halved, (images, shade, 2 * mask - 1)), 2 * sized(scores, side // 2) - 1]
        before, after = tf.exp(own), tf.exp(aim)
        asked = [4 * after - 2, 4 * before - 2, 10 * (after - grey_of(after)), aim - own]
        maps = self._maps(
            tf.concat([*seen, tf.nn.space_to_depth(detail, 2)], 3),
            tf.concat([*asked, tf.math.log(grain) + 2], 3)[:, 0, 0],
        )
        shading = doubled(0.24 * maps[..., :3] + 0.6 * maps[..., 3:4])
        gain, mended = tf.split(doubled(maps[..., 4:]), 2, 3)
        change = blend(unmixed(images, mask, own), own, aim)
        change *= tf.clip_by_value(mask + mended / 2, 0, 1.2)
        return surroundings(mask) * (change + shading + 0.3 * gain * detail)

    def _maps(self, maps: tf.Tensor, asked: tf.Tensor) -> tf.Tensor:
        skips = []
        for depth, convolve in enumerate(self.down):
            maps = convolve(maps)
            maps = leaky_after_bias(maps + 5 * self.places if depth == 2 else maps)
            skips.append(maps)
        style = leaky_after_bias(self.to_style(tf.concat([asked, tf.reduce_mean(maps, [1, 2])], 1)))
        for convolve, styled, skip in zip(self.up, self.styles, skips[::-1], strict=True):
            maps = skip if skip is maps else tf.concat([doubled(maps), skip], 3)
            gain, shift = tf.split(styled(style)[:, None, None], 2, 3)
            maps = leaky(convolve(maps) * (1 + gain) + shift)
        return self.to_maps(maps)
