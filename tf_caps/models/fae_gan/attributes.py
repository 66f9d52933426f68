"""What an edit asks for: levels of attributes, and their conflicts."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_caps.data.tables.labels import key

#: As a wished level: leave this attribute as it is.
KEEP = -1.0

PAPER_ATTRIBUTES = (
    *("Bald", "Bangs", "Black_Hair", "Blond_Hair", "Brown_Hair", "Bushy_Eyebrows", "Eyeglasses"),
    *("Male", "Mouth_Slightly_Open", "Mustache", "No_Beard", "Pale_Skin", "Young"),
)

_EXCLUSIVE = (
    {"black_hair", "blond_hair", "brown_hair", "gray_hair"},
    {"bald", "bangs"},
    {"receding_hairline", "bangs"},
    {"straight_hair", "wavy_hair"},
)


def rivals(names: Sequence[str]) -> np.ndarray:
    """float32 [C,C]: 1 where a face cannot have both attributes."""
    is_member = np.array([[key(name) in map(key, group) for group in _EXCLUSIVE] for name in names])
    return ((is_member @ is_member.T) & ~np.eye(len(names), dtype=bool)).astype(np.float32)


def can_be_met(wishes: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    """Whether all `wishes` [...,C] are levels or `KEEP`, and no two rivals add up to over 1."""
    are_levels = (wishes == KEEP) | ((wishes >= 0) & (wishes <= 1))
    return tf.reduce_all(are_levels) & ~tf.reduce_any(clashes(wishes, names))


def clashes(wishes: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    """bool [...,C,C]: the pairs of rivals that `wishes` [...,C] ask too much of."""
    return (wishes[..., None] + wishes[..., None, :]) * rivals(names) > 1 + 1e-6


def resolve(source: tf.Tensor, wishes: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    """The levels [B,C] after an edit: as wished, or else as in `source`, less what a rival takes.

    `source` is in [0, 1], and `wishes` is too, or `KEEP`.
    """
    taken = tf.reduce_max(tf.nn.relu(wishes)[:, :, None] * rivals(names), axis=1)
    return tf.where(wishes >= 0, wishes, tf.minimum(source, 1 - taken))
