"""The order in which a person would read objects."""

import numpy as np

from tf_caps.clustering.neighbors import nearest_others
from tf_caps.documents.reading_order import in_reading_order
from tf_caps.documents.rows import rows_of, skew_of


def reading_order(boxes: np.ndarray) -> list[int]:
    """The numbers of `boxes` [n,4]: column by column, row by row, and from the left."""
    if len(boxes) < 2:
        return list(range(len(boxes)))
    unit = float(np.median(boxes[:, 3]))
    x, y = (boxes[:, :2] + boxes[:, 2:] / 2).T / unit
    skew = skew_of(x, y, 1)
    x, y = x * np.cos(skew) + y * np.sin(skew), y * np.cos(skew) - x * np.sin(skew)
    # Objects that stand evenly apart are widened until they touch, or each gap would be a gutter.
    points = np.column_stack([x, 3 * y])
    width = max(float(np.median(np.abs(x[nearest_others(points, 1)[:, 0]] - x))), 0.5)
    x, y = x - x.min() + width, y - y.min() + 1
    marks = np.column_stack([x - width / 2, y - 0.5, np.full((len(x), 2), (width, 1))])
    rows = rows_of(marks, y)
    ranks = np.argsort(in_reading_order(np.array([(r.left, r.right, r.y.mean()) for r in rows])))
    apart = [np.abs(r.level(x) - y) + np.maximum(r.left - x, x - r.right).clip(0) for r in rows]
    return np.lexsort((x, ranks[np.argmin(apart, 0)])).tolist()
