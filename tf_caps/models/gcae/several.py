"""Tells a picture of several objects from one of a single object, which may be damaged."""

import tensorflow as tf

from tf_caps.figure.pieces import largest_pieces
from tf_caps.figure.sampling import sides
from tf_caps.models.base import Tensors
from tf_caps.models.gcae.rereading import WELL_DRAWN

#: A drawing that leaves less than this share of the ink undrawn has only made up what is missing.
BROKEN = 0.045
#: The novelty up to which ink may well be one object.
ODDEST = 1.4
#: The side of a picture that has room for a second object, in views.
ROOM = 1.5
#: With fewer pixels than this for each of a view, any scrap looks like some object.
SHARP = 0.75
# Objects that stand apart lie so many views from each other in a row or in any other direction,
# where they must also be more alike in height.
_IN_A_ROW, _ELSEWHERE = (0.37, 0.55), (0.75, 0.72)
_PIECES, _SCRAP = 4, 0.25  # a piece with less of the largest one's ink is a scrap
_FILLED = 0.7  # of its view, by an object
_SPREAD = 0.6  # in views
_WIDE = 1.25  # times its height, for ink that may be objects which touch


def undrawn(views: tf.Tensor, drawings: tf.Tensor) -> tf.Tensor:
    """The share of the ink in `views` [...,H,W,C] that their `drawings` lack."""
    missed, ink = (tf.reduce_sum(x**2, [-3, -2, -1]) for x in (tf.nn.relu(views - drawings), views))
    return missed / (ink + 1)


def are_apart(centres: tf.Tensor, heights: tf.Tensor) -> tf.Tensor:
    """bool [...,n,n]: the pairs that look like two objects, and not like the pieces of one.

    `centres` [...,n,2] are rows and columns, and they and the `heights` [...,n] are in views.
    """
    down, across = tf.unstack(tf.abs(centres[..., None, :] - centres[..., None, :, :]), 2, -1)
    ratio = heights[..., None] / heights[..., None, :]
    likeness = tf.minimum(ratio, 1 / ratio)
    in_a_row = (across > _IN_A_ROW[0]) & (down < across / 2) & (likeness > _IN_A_ROW[1])
    return in_a_row | (across**2 + down**2 > _ELSEWHERE[0] ** 2) & (likeness > _ELSEWHERE[1])


def holds_several(pictures: tf.Tensor, one: Tensors) -> tf.Tensor:
    """bool [B], for float `pictures` and the outputs of reading each as `one` object.

    It judges by the pieces of ink alone, since the search for objects is not a TensorFlow graph.
    """
    mass, centres, extents = largest_pieces(pictures, _PIECES)
    is_large = mass > _SCRAP * mass[:, :1]
    heights = tf.where(is_large, extents[..., 0], extents[:, :1, 0])
    side, size = one["view"].shape[1], tf.reduce_max(heights, 1) / _FILLED
    pairs = are_apart(centres / size[:, None, None], heights / size[:, None])
    has_pair = tf.reduce_any(pairs & is_large[:, None] & is_large[..., None], [1, 2])
    is_wide = extents[:, 0, 1] > _WIDE * extents[:, 0, 0]
    # The halves of a broken object lie closer together than two whole ones.
    is_spread = tf.abs(centres[:, 0, 1] - centres[:, 1, 1]) > _SPREAD * size

    longer, framed = (
        tf.reduce_max(sides(pictures), 1),
        one["frame"][:, 1, 1] * sides(pictures)[:, 0],
    )
    is_good = (one["cluster"] >= 0) & (one["novelty"] <= WELL_DRAWN)
    is_broken = ~is_good & ~is_spread & (undrawn(one["view"], one["drawing"]) < BROKEN)
    has_room = longer > tf.where(is_good, ROOM * tf.minimum(framed, 2 * side), side)
    return (
        has_room
        & (size > SHARP * side)
        & ~is_broken
        & (has_pair | is_wide & (one["novelty"] > ODDEST))
    )
