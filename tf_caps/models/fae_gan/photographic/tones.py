"""Measures and changes the tone of what a mask covers, for pictures [B,S,S,3] from -1 to 1."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_caps.models.fae_gan.photographic.blocks import blurred, mean_within

#: The hue of skin and hair.
WARM = np.array([0.4, -0.03, -0.37], "float32")
_LIT = 0.18  # the deviation, as a share of the side, of the middle in which the light is read
# Pixels from the shade _BLACK on lose up to this share of a shift: lifted in full, they are haze.
_BLACK, _STAYS_BLACK = 0.7, 0.25
_GRAIN, _COARSEST = 0.7, 0.3  # the gain on fine detail, and the most of it in shade


class Tone(NamedTuple):
    """A `hue` [B,1,1,3], and the mean `shade` and the log of its `spread`, [B,1,1,1] each.

    Shade grows with darkness, on the scale along which a power of the levels is a shift.
    """

    hue: tf.Tensor
    shade: tf.Tensor
    spread: tf.Tensor


class Light(NamedTuple):
    """A `brightness` [B,1,1,1] and a `cast` [B,1,1,3], which are 0 for a face in usual light.

    They also tend to 0 with the share of the face's middle that is `hidden` [B,1,1,1].
    """

    brightness: tf.Tensor
    cast: tf.Tensor
    hidden: tf.Tensor


def levels_of(images: tf.Tensor) -> tf.Tensor:
    """Between 0 and 1, and neither."""
    return tf.clip_by_value(0.485 * images + 0.505, 0.02, 0.99)


def tone_under(images: tf.Tensor, mask: tf.Tensor) -> Tone:
    grey, colour = _parted(levels_of(images))

    def mean(maps: tf.Tensor) -> tf.Tensor:
        return mean_within(maps, mask**2)[:, None, None]

    shade = _shade(mean(grey))
    spread = tf.math.log(mean((_shade(grey) - shade) ** 2) + 0.01) / 2
    return Tone(mean(colour) / (mean(-tf.tanh(grey)) + 0.02), shade, spread)


def light_around(images: tf.Tensor, mask: tf.Tensor) -> Light:
    """Read from the brighter pixels of the middle that the `mask` leaves."""
    near = np.exp(-0.5 * (np.linspace(-0.5, 0.5, images.shape[1], dtype="float32") / _LIT) ** 2)
    middle = np.outer(near, near)[..., None] / near.sum() ** 2
    weights = (1.01 - mask) * middle
    grey, colour = _parted(mean_within(levels_of(images) ** 4, weights)[:, None, None] ** 0.25)
    seen = tf.reduce_sum(weights, [1, 2], keepdims=True)
    return Light(seen * (grey + 0.45), seen * (colour - WARM / 2), 1 - seen)


def retoned(
    images: tf.Tensor, mask: tf.Tensor, amount: tf.Tensor, own: Tone, wanted: Tone, tint: tf.Tensor
) -> tf.Tensor:
    """The change that takes the `own` tone an `amount` of the way to the `wanted` one.

    Each grey x becomes a power of x. The hue moves apart from that, by the share `tint`, since a
    power for each channel turns light hair green as it darkens.
    """
    levels = levels_of(images)
    grey, colour = _parted(levels)
    shade, shift = _shade(grey), wanted.shade - own.shade
    deviation = shade - own.shade
    # At the mask's edge a lighter pixel is mostly skin, which would glow.
    share = amount * mask * (1 - (1 - mask) * tf.tanh(tf.nn.relu(-deviation)))
    moves = shift * (1 - _STAYS_BLACK * tf.tanh(2 * tf.nn.relu(shade - _BLACK)))
    moves += (tf.exp(wanted.spread - own.spread) - 1) * tf.tanh(deviation)
    # Strands barely show in dark hair, and light hair without them looks like paint.
    moves += _GRAIN * tf.tanh(tf.nn.relu(-shift)) * _grain(shade, tf.stop_gradient(mask))
    toned = grey * tf.exp(share * moves)
    tinted = -tf.tanh(tf.stop_gradient(toned)) * wanted.hue  # highlights stay white
    return 2 * (tf.exp(toned + colour + share * tint * (tinted - colour)) - levels)


def _grain(shade: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The fine detail of `shade` inside the `mask`, without the edge to what lies outside."""
    weights, size = mask**4 + 1e-4, shade.shape[1] // 18 | 1
    detail = shade - blurred(shade * weights, size) / blurred(weights, size)
    return mask * _COARSEST * tf.tanh(detail / _COARSEST)


def _shade(grey: tf.Tensor) -> tf.Tensor:
    return tf.math.log(0.05 - grey)


def _parted(levels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The logarithms of `levels`, as the sum of a grey and a colour."""
    grey = tf.reduce_mean(tf.math.log(levels), 3, keepdims=True)
    return grey, tf.math.log(levels) - grey
