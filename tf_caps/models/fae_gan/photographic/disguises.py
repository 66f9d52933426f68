"""The pairs from which retouching is learned: a real face, and that face in another colour."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_caps.models.fae_gan.photographic.blocks import blurred, sized
from tf_caps.models.fae_gan.photographic.masks import mask_of
from tf_caps.models.fae_gan.photographic.tones import (
    grey_of,
    hue_at,
    levels_of,
    mean_under,
    tone_under,
)

#: `draw(side, channels)` gives uniform numbers [B,side,side,channels] from 0 to 1.
Draw = Callable[[int, int], tf.Tensor]


class Pair(NamedTuple):
    """`real` faces [B,S,S,3] and their `tone`; and them `hidden`, with rough `scores`."""

    real: tf.Tensor
    tone: tf.Tensor
    hidden: tf.Tensor
    scores: tf.Tensor


def pair(images: tf.Tensor, scores: tf.Tensor, other: tf.Tensor, draw: Draw) -> Pair:
    """The thing that `scores` [B,h,w,1] mark in `images` is hidden under the `other` tone."""
    mask = mask_of(images, scores) * tf.sigmoid(14 * (sized(scores, images.shape[1]) - 0.2))
    exposure = tf.exp(0.5 * draw(1, 1) + 0.08 * draw(1, 3) - 0.29)
    real = 2 * ((images + 1) / 2) ** exposure - 1
    hidden = disguised(real, mask, other, draw)
    return Pair(real, tone_under(real, mask), hidden, _roughened(scores, draw))


def disguised(images: tf.Tensor, mask: tf.Tensor, other: tf.Tensor, draw: Draw) -> tf.Tensor:
    """`images` with something like the `other` tone under the `mask`, as a camera would record it.

    The further it goes, the more is lost of the shading, the variety of hue and the fine detail.
    """
    side, levels = images.shape[1], levels_of(images)
    way, flat, power, haze, edge, noise, soft = tf.split(draw(1, 7), 7, 3)
    own, grey = tone_under(images, mask), grey_of(levels)
    aim = tf.minimum(tf.exp(own + (0.4 + 0.8 * way) * (other - own)), 0.95)
    before, after = grey_of(tf.exp(own)), grey_of(aim)
    darker = tf.math.log(before / after)
    harm = tf.tanh(tf.abs(darker))

    weights = sized(mask**4, side // 16) + 1e-3
    around = sized(blurred(sized(grey, side // 16) * weights, 3) / blurred(weights, 3), side)
    shading = grey / before * (before / around) ** (0.7 * harm * flat)
    shading *= tf.exp(0.4 * harm * sized(draw(5, 1) - 0.5, side))
    # Dark hair shows little but its highlights, and light hair is lit all through.
    shading = tf.minimum(shading, 1 + 0.9 / (harm + 0.1)) ** tf.exp(0.45 * power * darker)
    shading = 1 + (shading / mean_under(shading, mask) - 1) * (1 - harm * (0.7 * haze - 0.15))
    toned = tf.nn.relu(after * shading)
    toned = tf.minimum(toned, after) + (1 - after) * tf.tanh(
        tf.nn.relu(toned - after) / (1 - after)
    )

    variety = levels - grey - hue_at(grey, tf.exp(own))
    changed = toned + hue_at(toned, aim) + (1 - harm) * variety
    share = tf.clip_by_value((mask - 0.45) * (1.3 + edge) + 0.55, 0, 1)
    result = images + share * (changed - levels) / 0.485
    lost = tf.exp(-10 * after) * soft * (blurred(result, 3) - result)
    result += share * (lost + 0.05 * harm * noise * sized(draw(side // 2, 1) - 0.5, side))
    return tf.round(127.5 * tf.clip_by_value(result, -1, 1)) / 127.5


def _roughened(scores: tf.Tensor, draw: Draw) -> tf.Tensor:
    """An edit's mask is never exact, so the retoucher must learn to mend one."""
    side, spilt = scores.shape[1], tf.nn.max_pool2d(scores, 3, 1, "SAME") - scores
    scores += 0.7 * draw(1, 1) * draw(side, 1) ** 2 * spilt
    return scores + 0.28 * sized(draw(6, 1) - 0.5, side)
