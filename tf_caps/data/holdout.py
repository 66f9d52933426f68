"""Fixed validation and test parts for sources that bring none."""

import enum
from typing import TypeVar

import numpy as np

from tf_caps.data.faces.labelled import Faces
from tf_caps.data.scenes.pictures import Scenes
from tf_caps.data.split import Split

Rows = TypeVar("Rows", Split, Faces, Scenes)

_MAX_VALIDATION = 5000
_BLOCK_ROWS = 25
_MIN_BLOCKS = 20
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class RowOrder(enum.Enum):
    """What is known of the order of a source's images, and so which may be held out."""

    BY_CLASS = enum.auto()  # perhaps sorted by class: single images, from all over
    NEIGHBOURS = enum.auto()  # and neighbours may overlap: blocks, from all over
    SHUFFLED = enum.auto()  # the last rows


def complete(given: dict[str, Rows], order: RowOrder) -> tuple[Rows, Rows, Rows]:
    """Train, validation and test; those not `given` are cut out of `given["train"]`."""
    train, validation, test = given["train"], given.get("validation"), given.get("test")
    if test is None:
        train, test = _divide(train, len(train) // 5, order)
    if validation is None:
        train, validation = _divide(train, min(len(train) // 12, _MAX_VALIDATION), order)
    return train, validation, test


def held_out(size: int, count: int, order: RowOrder) -> np.ndarray:
    """A mask [size] of `count` rows.

    An even spread gives each class of class-sorted data its share without a look at the labels.
    """
    if order is RowOrder.SHUFFLED:
        return np.arange(size) >= size - count
    blocks = count
    if order is RowOrder.NEIGHBOURS:
        blocks = min(count, max(_MIN_BLOCKS, count // _BLOCK_ROWS))
    # Each block sits in its own stretch of kept rows, at a place that never repeats: a regular
    # stride would hold out whole classes of data whose classes take turns.
    places = np.arange(1, blocks + 1) * _GOLDEN_RATIO % 1
    stretches = np.arange(blocks + 1) * (size - count) // blocks
    kept_before = stretches[:-1] + (places * (np.diff(stretches) + 1)).astype(np.int64)
    held = np.arange(count)
    mask = np.zeros(size, bool)
    mask[held + kept_before[held * blocks // count]] = True
    return mask


def _divide(split: Rows, count: int, order: RowOrder) -> tuple[Rows, Rows]:
    held = held_out(len(split), max(1, count), order)
    return split.subset(np.flatnonzero(~held)), split.subset(np.flatnonzero(held))
