"""What an edit asks for: levels of attributes, their conflicts, and the generator's code."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_caps.data.tables.labels import key
from tf_caps.models.fae_gan.config import EditorConfig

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


def resolve(source: tf.Tensor, wishes: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    """The levels [B,C] after an edit: as wished, or else as in `source`, less what a rival takes.

    `source` is in [0, 1], and `wishes` is too, or `KEEP`.
    """
    taken = tf.reduce_max(tf.nn.relu(wishes)[:, :, None] * rivals(names), axis=1)
    return tf.where(wishes >= 0, wishes, tf.minimum(source, 1 - taken))


def flipped(source: tf.Tensor, chosen: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    """`source` [B,C] with the attribute `chosen` [B] turned over. -1 chooses none."""
    wishes = tf.where(tf.one_hot(chosen, len(names)) > 0, 1 - source, KEEP)
    return resolve(source, wishes, names)


def condition(
    config: EditorConfig, source: tf.Tensor, target: tf.Tensor, intensity: float = 1.0
) -> tf.Tensor:
    """The generator's code [B,C] for levels [B,C]. A whole change ends at +-`intensity`."""
    if config.is_local or (config.conditioning == "difference" and config.has_image_critic):
        return intensity * (target - source)
    return 2 * source - 1 + (1 + intensity) * (target - source)
