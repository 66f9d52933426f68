"""Fixed validation and test parts for sources that bring none."""

import enum
from collections.abc import Mapping

import numpy as np

from tf_caps.data.split import SPLIT_NAMES, RowsT, copies_in
from tf_caps.errors import UsageError

_MAX_VALIDATION = 5000
_BLOCK_ROWS = 25
_MIN_BLOCKS = 20
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class RowOrder(enum.Enum):
    """What is known of the order of a source's images, and so which may be held out."""

    BY_CLASS = enum.auto()  # perhaps sorted by class: single images, from all over
    NEIGHBOURS = enum.auto()  # and neighbours may overlap: blocks, from all over
    SHUFFLED = enum.auto()  # the last rows


def complete(
    source: str, given: Mapping[str, RowsT], order: RowOrder = RowOrder.BY_CLASS
) -> dict[str, RowsT]:
    """All three splits of `source`. Those not `given` are cut out of the training part."""
    for name, rows in given.items():
        needed = 1 + len(SPLIT_NAMES) - len(given) if name == "train" else 1
        if len(rows) < needed:
            where = source if len(given) == 1 else f"The {name} part of {source}"
            raise UsageError(
                f"{where} has {len(rows)} readable example(s) and needs at least {needed}, so that "
                "training, validation and test each get one. Add more."
            )
    train, validation, test = given["train"], given.get("validation"), given.get("test")
    if test is None:
        train, test = _divide(train, len(train) // 5, order)
    if validation is None:
        train, validation = _divide(train, min(len(train) // 12, _MAX_VALIDATION), order)
    return {"train": train, "validation": validation, "test": test}


def in_words(
    kind: str, source: str, splits: Mapping[str, RowsT], given: Mapping[str, RowsT]
) -> str:
    """The sizes of `splits`, of which those not `given` were cut from the others."""

    def size(name: str, rows: RowsT) -> str:
        copies = name != "train" and "train" in splits and copies_in(rows, splits["train"]).sum()
        note = f" ({copies:,} also in train)" if copies else " (held out)" * (name not in given)
        return f"{len(rows):,} {name}{note}"

    sizes = ", ".join(size(name, rows) for name, rows in splits.items() if len(rows))
    return f"{sum(map(len, splits.values())):,} {kind} in {source}: {sizes}"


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


def _divide(rows: RowsT, count: int, order: RowOrder) -> tuple[RowsT, RowsT]:
    """A copy of a training image is trained on too, unless that leaves nothing to hold out."""
    held = held_out(len(rows), max(1, count), order)
    if (digests := rows.digests) is not None:
        unseen = held & ~np.isin(digests, digests[~held])
        held = unseen if unseen.any() else held
    return rows.subset(np.flatnonzero(~held)), rows.subset(np.flatnonzero(held))
