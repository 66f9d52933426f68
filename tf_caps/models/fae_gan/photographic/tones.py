"""Measures and changes the colour under a mask [B,S,S,1], in pictures [B,S,S,3] from -1 to 1.

A tone [B,1,1,3] is the logarithm of a mean colour.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_caps.models.fae_gan.photographic.blocks import mean_within

_USUAL_LIGHT = np.log([0.79, 0.6, 0.51], dtype="float32")  # the brighter skin of an average photo
_LIT, _LOWER = 0.14, 0.09  # the deviation and the offset of a face's middle, as shares of the side
_FOLLOWS_LIGHT = 0.65  # under 1, since a face is also light or dark of itself
_EVENED = 0.75  # under 1, since hair of just one hue looks like a sepia print


class Light(NamedTuple):
    """What it `adds` to a tone, which tends to 0 as the face's middle is `hidden` [B,1,1,1]."""

    adds: tf.Tensor
    hidden: tf.Tensor


def levels_of(images: tf.Tensor) -> tf.Tensor:
    """Between 0 and 1, and neither."""
    return tf.clip_by_value(0.485 * images + 0.505, 0.02, 0.99)


def grey_of(colours: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(colours * [0.3, 0.59, 0.11], 3, keepdims=True)


def mean_under(maps: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """[B,1,1,c], without the mask's edge."""
    return mean_within(maps, tf.square(tf.square(mask)) + 1e-4)[:, None, None]


def tone_under(images: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return tf.math.log(levels_of(mean_under(images, mask)))


def hue_at(grey: tf.Tensor, colour: tf.Tensor) -> tf.Tensor:
    """What a thing of that mean `colour` adds to a `grey`. It fades in shadow and in glare."""
    mean = grey_of(colour)
    return (colour - mean) / (mean * (1 - mean)) * (grey * (1 - grey))


def light_around(images: tf.Tensor, mask: tf.Tensor) -> Light:
    """Read from the brighter pixels of the middle that the `mask` leaves."""
    places = np.linspace(-0.5, 0.5, images.shape[1], dtype="float32")
    middle = np.exp(-0.5 * ((places[:, None] - _LOWER) ** 2 + places**2) / _LIT**2)[..., None]
    weights = (1.01 - mask) * (middle / middle.sum())
    bright = mean_within(tf.square(tf.square(levels_of(images))), weights)[:, None, None]
    seen = tf.reduce_sum(weights, [1, 2], keepdims=True)
    adds = _FOLLOWS_LIGHT * (tf.math.log(bright) / 4 - _USUAL_LIGHT)
    return Light(tf.tanh(3 * seen**2) * adds, 1 - seen)


def unmixed(images: tf.Tensor, mask: tf.Tensor, own: tf.Tensor) -> tf.Tensor:
    """The thing's colour at each pixel. At its edge, where the ground shows too, it nears `own`.

    A blend of the mixed colour would hardly lighten it, and so leave a dark rim around hair.
    """
    return images + (1 - mask * tf.square(mask)) * (2 * tf.exp(own) - 1 - images)


def blend(images: tf.Tensor, own: tf.Tensor, aim: tf.Tensor) -> tf.Tensor:
    """The change to every pixel that takes the tone `own` to `aim`.

    It multiplies what must darken and screens what must lighten, so no level leaves its range.
    What is darker than the tone, as lips and lashes are in a face, is lightened less.
    """
    before, after = tf.exp(own), tf.exp(aim)
    darker, lighter = tf.nn.relu(1 - after / before), tf.nn.relu((after - before) / (1 - before))
    lighter *= tf.nn.relu(1 - 2 * tf.nn.relu(grey_of(before - levels_of(images))))
    return lighter - darker - (lighter + darker) * images


def evened(edited: tf.Tensor, mask: tf.Tensor, own: tf.Tensor, aim: tf.Tensor) -> tf.Tensor:
    """The change that draws the hues in `edited` to that of `aim`, as far as `own` was from it."""
    levels = tf.clip_by_value((edited + 1) / 2, 0, 1)
    grey, way = grey_of(levels), tf.math.log(grey_of(tf.exp(aim)) / grey_of(tf.exp(own)))
    share = _EVENED * tf.tanh(way**2) * mask**2
    return 2 * share * (grey + hue_at(grey, tf.exp(aim)) - levels)
