"""Makes a rough mask follow the things in a picture."""

import numpy as np
import tensorflow as tf

from tf_caps.models.fae_gan.photographic.blocks import blurred, sized
from tf_caps.models.fae_gan.photographic.tones import levels_of

# Pixels are alike within these deviations: of the roots of grey and colour, and of place.
_GREY, _COLOUR, _PLACE = 0.09, 0.03, 0.2
_OWN_SAY, _OTHERS_SAY = 0.3, 8.0
_FLAT = 0.004  # the variance of colour under which the mask follows no edge
_SURE, _SUREST = 12.0, 5.0  # the logit for each unit of a finder's score, and its limit
_OPEN = 0.8  # a power of how usual a thing is, which lets in places that half of the faces have
_MOST_CELLS = 32  # along a side, since every cell hears every other


def mask_of(images: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """[B,S,S,1] for `images` [B,S,S,3] and a finder's `scores` [B,h,w,1]."""
    small = _cells(images)
    return fitted_to(images, agreed(small, _logits(sized(scores, small.shape[1]))))


def spread(images: tf.Tensor, usual: tf.Tensor) -> tf.Tensor:
    """Scores [B,s,s,C] for `images` [B,s,s,3], from how `usual` [s,s,C] each thing is there."""
    side, _, count = usual.shape
    images = tf.reshape(tf.tile(images, [1, count, 1, 1]), [-1, side, side, 3])
    scores = tf.transpose(usual**_OPEN, [2, 0, 1])[..., None]
    scores = tf.tile(scores, [tf.shape(images)[0] // count, 1, 1, 1])
    for _ in range(2):
        scores = agreed(images, _logits(scores))
    return tf.transpose(tf.reshape(scores, [-1, count, side, side]), [0, 2, 3, 1])


def surroundings(mask: tf.Tensor) -> tf.Tensor:
    """1 on the `mask` and just beside it, and exactly 0 further off."""
    near = tf.nn.max_pool2d(_cells(mask), 3, 1, "SAME")
    return sized(tf.clip_by_value(4 * near - 0.6, 0, 1), mask.shape[1])


def agreed(images: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """The mask for `logits` [B,s,s,1], once each pixel of `images` has heard those like it.

    This is one step of a dense random field (Krähenbühl and Koltun, 2011). It keeps hair whole.
    """
    side, roots = images.shape[1], tf.sqrt(levels_of(images))
    grey = tf.reduce_mean(roots, 3, keepdims=True)
    places = np.moveaxis(np.indices((side, side), "float32"), 0, 2) / side - 0.5
    traits = [
        (grey - 0.5) / _GREY,
        (roots - grey) / _COLOUR,
        tf.tile(places[None] / _PLACE, [tf.shape(grey)[0], 1, 1, 1]),
    ]
    traits = tf.reshape(tf.concat(traits, 3), [-1, side * side, 6])
    # These shapes are the ones that LiteRT can resize to any batch.
    closeness = tf.matmul(traits, traits, transpose_b=True)
    closeness -= tf.reshape(tf.reduce_sum(traits**2, 2), [-1, 1, side * side]) / 2
    votes = tf.reshape(tf.sigmoid(logits) - 0.5, [-1, 1, side * side])
    heard = tf.reduce_sum(tf.nn.softmax(closeness) * votes, 2)
    return tf.sigmoid(_OWN_SAY * logits + _OTHERS_SAY * tf.reshape(heard, [-1, side, side, 1]))


def fitted_to(images: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """A small `mask` at the size of `images`, along their edges: He et al.'s guided filter."""
    cell = images.shape[1] // mask.shape[1]
    guide = tf.nn.avg_pool2d(images, cell, cell, "VALID")
    mean, usual = blurred(guide, 3), blurred(mask, 3)
    with_mask = blurred(guide * mask, 3) - mean * usual
    first, second, third = (
        blurred(guide * guide[..., n, None], 3) - mean * mean[..., n, None] + _FLAT * np.eye(3)[n]
        for n in range(3)
    )
    cofactors = _cross(second, third), _cross(third, first), _cross(first, second)
    slopes = tf.concat([tf.reduce_sum(each * with_mask, 3, True) for each in cofactors], 3)
    slopes /= tf.reduce_sum(first * cofactors[0], 3, True)
    line = tf.concat([slopes, usual - tf.reduce_sum(slopes * mean, 3, True)], 3)
    line = tf.image.resize(blurred(line, 3), images.shape[1:3])
    return tf.clip_by_value(tf.reduce_sum(line[..., :3] * images, 3, True) + line[..., 3:], 0, 1)


def _logits(scores: tf.Tensor) -> tf.Tensor:
    return _SUREST * tf.tanh(_SURE / _SUREST * (scores - 0.5))


def _cells(maps: tf.Tensor) -> tf.Tensor:
    cell = max(4, maps.shape[1] // _MOST_CELLS)
    return tf.nn.avg_pool2d(maps, cell, cell, "VALID")


def _cross(one: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
    """LiteRT has no cross product."""
    (a, b), (c, d) = (
        [tf.gather(x, o, axis=3) for o in ([1, 2, 0], [2, 0, 1])] for x in (one, other)
    )
    return a * d - b * c
