"""Changes the colour of the photo's own pixels, by a learned mask and a tone curve."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.attributes import rivals
from tf_caps.models.fae_gan.photographic import masks
from tf_caps.models.fae_gan.photographic.blocks import (
    doubled,
    he_convolution,
    leaky_after_bias,
    standardized,
)
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.tones import (
    WARM,
    Light,
    Tone,
    light_around,
    retoned,
    tone_under,
)

_WIDTH = 16
_MASK_LIMIT = 5.0  # on its logit: a mask that once shut would never open again
_CURVE_GAIN, _TONE_GAIN = 4.0, 15.0  # by which those few numbers learn faster
# Some of a photo's own tone must stay, or the edit looks like paint.
_MOST_LIGHTER, _MOST_DARKER, _MOST_STRETCH, _MOST_TINT = 1.3, 1.8, 0.45, 0.95
_KEPT = 0.7  # of the tone of a face's middle, or it would be another person's
_RICHEST = 0.75  # of the way between two states' hues, by which an edit may pass its own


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
        self.tones = self.add_weight((2 * count, 5), "zeros", name="tones")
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
        """Of the usual tone under the `mask`, on real faces in a `state` [B,2C].

        Left to the critic alone, black hair turns blue, and pale skin may never be found.
        """
        mask = tf.stop_gradient(mask)
        seen, usual = tone_under(images, mask), self._usual(state, light_around(images, mask))
        errors = [tf.reduce_mean(abs(a - b), [1, 2, 3]) for a, b in zip(seen, usual, strict=True)]
        return tf.reduce_mean(tf.add_n(errors) * tf.reduce_sum(state, 1))

    def _usual(self, state: tf.Tensor, light: Light) -> Tone:
        learned = _TONE_GAIN * tf.matmul(state, self.tones)[:, None, None]
        hue, shade, spread = tf.split(learned, [3, 1, 1], 3)
        return Tone(WARM + hue + light.cast, shade - light.brightness, spread - 1)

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
        """The change to `images` [B,S,S,3] that takes the tone under the `mask` to the edit's.

        A clear case lies beyond the usual tone of its state, away from that of the other state.
        """
        curve = _CURVE_GAIN * tf.matmul(edit, self.curves)[:, None, None]
        pull, tint, stretch, further, richer = tf.split(tf.sigmoid(curve + 1), 5, 3)
        fixed = tf.stop_gradient(mask)
        own, light = tone_under(images, fixed), light_around(images, fixed)
        aim, other = (
            Tone._make(map(tf.stop_gradient, self._usual(tf.concat(ways, 1), light)))
            for ways in (tf.split(edit, 2, 1), tf.split(edit, 2, 1)[::-1])
        )
        shift = pull * (aim.shade + further * (aim.shade - other.shade) - own.shade)
        darker, lighter = tf.nn.relu(shift), tf.nn.relu(-shift)
        made = _bounded(darker, _MOST_DARKER) - _bounded(lighter, _MOST_LIGHTER)
        wider = _bounded(aim.spread - own.spread, _MOST_STRETCH)
        # Where a darkening falls short, so does the hue: half-darkened hair is brown, not grey.
        beyond = _RICHEST * (1 + richer) / 2 - 1.5 * tf.tanh(2 * tf.nn.relu(shift - made))
        hue = aim.hue + beyond * (aim.hue - other.hue)
        wanted = Tone(hue, own.shade + made, own.spread + stretch * wider)
        amount *= 1 - _KEPT * light.hidden**2
        return retoned(images, mask, amount, own, wanted, _MOST_TINT * tint)


def _bounded(values: tf.Tensor, most: float) -> tf.Tensor:
    return most * tf.tanh(values / most)
