"""Fixed validation and test parts for sources that bring none."""

import numpy as np

from tf_caps.data.split import Split

MIN_IMAGES = 3  # one for each split

_MAX_VALIDATION = 5000
_MIN_BLOCKS = 20
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def complete(
    given: dict[str, Split], block_rows: int, validation_is_tail: bool
) -> tuple[Split, Split, Split]:
    """Train, validation and test; those not `given` are cut out of `given["train"]`."""
    train, validation, test = given["train"], given.get("validation"), given.get("test")
    if test is None:
        train, test = _divide(train, held_out(len(train), max(1, len(train) // 5), block_rows))
    if validation is None:
        size = len(train)
        count = min(max(1, size // 12), _MAX_VALIDATION)
        tail = np.arange(size) >= size - count
        held = tail if validation_is_tail else held_out(size, count, block_rows)
        train, validation = _divide(train, held)
    return train, validation, test


def held_out(size: int, count: int, block_rows: int) -> np.ndarray:
    """A mask [size] of `count` rows, in blocks of about `block_rows` spread evenly over the data.

    The spread gives each class of class-sorted data its share without a look at the labels. The
    blocks keep together neighbouring rows, which may be crops of one photo.
    """
    blocks = min(count, max(_MIN_BLOCKS, count // block_rows))
    # Each block sits in its own stretch of kept rows, at a place that never repeats: a regular
    # stride would hold out whole classes of data whose classes take turns.
    places = np.arange(1, blocks + 1) * _GOLDEN_RATIO % 1
    kept_before = ((np.arange(blocks) + places) * (size - count) / blocks).astype(np.int64)
    held = np.arange(count)
    mask = np.zeros(size, bool)
    mask[held + kept_before[held * blocks // count]] = True
    return mask


def _divide(split: Split, held: np.ndarray) -> tuple[Split, Split]:
    return split.subset(np.flatnonzero(~held)), split.subset(np.flatnonzero(held))
