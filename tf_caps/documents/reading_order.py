"""The order in which rows are read. Lengths are in units of the height of a small letter."""

import numpy as np

# A blank of this height across the page ends its columns.
_BREAK = 10


def in_reading_order(spans: np.ndarray, right_to_left: bool = False) -> list[int]:
    """For rows whose `spans` [n,3] are their left and right ends and their y.

    A row comes after those above it, and after those of the columns that are read earlier.
    """
    left, right, y = spans.T
    slack = np.minimum((right - left) / 4, 1.5)  # a hyphen or a speck may reach into a gutter
    left, right = left + slack, right - slack
    if right_to_left:
        left, right = -right, -left
    overlap = (left[:, None] < right) & (right[:, None] > left)
    is_before = overlap & (y[:, None] < y)
    for first in range(len(y)):
        # A row that reaches over both, at a height between them, ends the columns.
        low, high = np.minimum(y[first], y), np.maximum(y[first], y)
        spanning = np.flatnonzero(overlap[first])
        is_between = (y[spanning, None] > low) & (y[spanning, None] < high) & overlap[spanning]
        # A short row that stands alone, such as a page's number, belongs to no column.
        has_partner = (np.abs(y[spanning, None] - y) < 1.5).any(0)
        is_before[first] |= (right[first] <= left) & ~is_between.any(0) & has_partner
    levels = np.sort(y)
    bands = np.digitize(y, levels[1:][np.diff(levels) > _BREAK])
    is_before = np.where(bands[:, None] == bands, is_before, bands[:, None] < bands)
    order: list[int] = []
    waiting = np.ones(len(y), bool)
    while waiting.any():
        blockers = is_before[waiting].sum(0)
        order.append(int(np.lexsort((y, blockers, ~waiting))[0]))
        waiting[order[-1]] = False
    return order
