"""Changes the colour of the photo's own pixels, by a learned mask and a tone curve."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.attributes import rivals
from tf_caps.models.fae_gan.photographic import masks
from tf_caps.models.fae_gan.photographic.blocks import (
    blurred,
    doubled,
    he_convolution,
    leaky_after_bias,
    mean_within,
    standardized,
)
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig

_WIDTH = 16
_MASK_LIMIT = 5.0  # on its logit: a mask that once shut would never open again
_CURVE_GAIN, _TONE_GAIN = 4.0, 15.0  # by which those few numbers learn faster
_WARM = (0.4, -0.03, -0.37)  # the hue of skin and hair, from which each curve starts
# Some of a photo's own light must stay, in shade and in hue, or the edit looks like paint.
_MOST_SHIFT, _MOST_TINT = 1.3, 0.85


class Retoucher(Composite):
    """An `edit` [B,2C] marks one attribute as taken away or as added."""

    def __init__(self, config: PhotographicConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        count, side = len(config.label_names), config.image_size // 16
        self.read = [he_convolution(_WIDTH * times, 1) for times in (2, 3)]
        self.up = [he_convolution(_WIDTH * times, 3) for times in (3, 2, 1)]
        self.places = self.add_weight((side, side, 3 * _WIDTH), "zeros", name="places")
        self.heads = self.add_weight((count, _WIDTH + 1), "zeros", name="heads")
        self.curves = self.add_weight((2 * count, 5), "zeros", name="curves")
        self.tones = self.add_weight((2 * count, 4), "zeros", name="tones")
        # Rival colours lie on the same thing, so they share one mask.
        self.kin = np.tile(rivals(config.label_names) + np.eye(count, dtype="f"), (2, 1))

    def change(
        self,
        images: tf.Tensor,
        features: list[tf.Tensor],
        own: tf.Tensor,
        amount: tf.Tensor,
        region: tf.Tensor,
        tone: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """To `images` [B,s,s,3] as each one's `own` attribute moves by `amount` [B,1]; the mask."""
        ways = tf.cast(amount < 0, "float32"), tf.cast(amount > 0, "float32")
        edit = tf.concat([own * way for way in ways], 1)
        mask = masks.fitted_to(images, self._mask(images, features, edit, tone))
        mask *= tf.image.resize(region, images.shape[1:3])
        return self._toned(images, mask, edit, tf.abs(amount)[:, None, None]), mask

    def tone_error(self, images: tf.Tensor, mask: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        """Of the usual hue and shade under the `mask`, on real faces in a `state` [B,2C].

        Left to the critic alone, black hair turns blue, and pale skin may never be found.
        """
        (_, grey, colour), weights = _parted(images), tf.stop_gradient(mask**2)
        hue, shade = self._usual(state)
        errors = mean_within(colour + tf.tanh(grey) * hue, weights), _shade(grey, weights) - shade
        each = tf.reduce_mean(tf.abs(errors[0]), 1) + tf.abs(errors[1][:, 0, 0, 0])
        return tf.reduce_mean(each * tf.reduce_sum(state, 1))

    def _usual(self, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        hue, shade = tf.split(_TONE_GAIN * tf.matmul(state, self.tones)[:, None, None], [3, 1], 3)
        return hue + _WARM, shade

    def _mask(
        self, images: tf.Tensor, features: list[tf.Tensor], edit: tf.Tensor, tone: tf.Tensor
    ) -> tf.Tensor:
        """At twice the side of the finer `features`. It starts from the usual `tone`."""
        cell = images.shape[1] // features[0].shape[1] // 2
        small = tf.nn.avg_pool2d(images, cell, cell, "VALID")
        pairs = zip(self.read, features, strict=True)
        fine, coarse = (convolve(standardized(maps)) for convolve, maps in pairs)
        maps = leaky_after_bias(self.up[0](leaky_after_bias(coarse + 5 * self.places)))
        for convolve, skip in zip(self.up[1:], (leaky_after_bias(fine), 2 * small), strict=True):
            maps = leaky_after_bias(convolve(tf.concat([doubled(maps), skip], 3)))
        head = tf.matmul(edit @ self.kin, self.heads)[:, None, None]
        logits = tf.reduce_sum(standardized(maps) * head[..., 1:], 3, True) + head[..., :1]
        logits += 6 * (tf.image.resize(tone, maps.shape[1:3]) - 0.5)
        return masks.agreed(small, _MASK_LIMIT * tf.tanh(logits / _MASK_LIMIT))

    def _toned(
        self, images: tf.Tensor, mask: tf.Tensor, edit: tf.Tensor, amount: tf.Tensor
    ) -> tf.Tensor:
        """The change to `images` [B,S,S,3]. Each brightness x becomes a power of x.

        The power draws the mean under the `mask` towards the edit's own. The hue moves apart from
        that, since a power for each channel turns light hair green as it darkens.
        """
        levels, grey, colour = _parted(images)
        hue, aim = map(tf.stop_gradient, self._usual(edit))
        shade = tf.stop_gradient(_shade(grey, mask**2))
        curve = _CURVE_GAIN * tf.matmul(edit, self.curves)[:, None, None]
        pull, tint, further, crispness, richness = tf.split(curve, 5, 3)
        share, grain = mask * amount, grey - blurred(grey, images.shape[1] // 16 | 1)
        shift = tf.sigmoid(pull + 1) * (aim + 0.5 * tf.tanh(further) - shade)
        toned = grey * tf.exp(share * _MOST_SHIFT * tf.tanh(shift / _MOST_SHIFT))
        toned += share * grain * 0.5 * tf.tanh(crispness)
        hue *= 1 + 0.5 * tf.sigmoid(richness)
        wanted = -tf.tanh(tf.stop_gradient(toned)) * hue  # highlights stay white
        colour += share * _MOST_TINT * tf.sigmoid(tint + 1) * (wanted - colour)
        return 2 * (tf.exp(toned + colour) - levels)


def _shade(grey: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """[B,1,1,1], on a scale along which a power of the levels shifts it."""
    return tf.math.log(0.05 - mean_within(grey, weights))[:, None, None]


def _parted(images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Levels above 0, and their logarithms as the sum of a grey and a colour."""
    levels = tf.clip_by_value((images + 1) / 2, 0, 1) * 0.97 + 0.02
    grey = tf.reduce_mean(tf.math.log(levels), 3, keepdims=True)
    return levels, grey, tf.math.log(levels) - grey
