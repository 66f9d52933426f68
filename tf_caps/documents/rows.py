"""Groups marks, such as letters or a scene's objects, into rows.

All lengths are in *units*, the height of a small letter. The rows must be roughly level.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

_SKEWS = np.radians(np.arange(-15, 15.01, 0.125))
_FINE = 4  # cells to a unit
# The least width and height of a gutter. A narrow one must be higher, or it may be mere spaces.
_GUTTERS, _RESUMED = ((0.75, 28), (2.5, 14)), 7
# Beside a gutter, marks begin within `_EDGE` on one side, and lie within `_BESIDE` on the other.
_EDGE, _BESIDE = 1.0, 12
# No row lies this near to another, or this near if all its marks are small.
_STRAY, _SMALL_STRAY = 1.3, 1.8


@dataclass
class Row:
    """The `marks` whose middles follow the curve through `x` and `y`, which rises in x."""

    marks: np.ndarray
    x: np.ndarray
    y: np.ndarray
    left: float
    right: float
    height: float  # of its smaller marks

    @property
    def size(self) -> float:
        """Its own unit. Letters that touch are taller than one without being larger."""
        return max(self.height / 1.4, 1)

    def level(self, x: np.ndarray | float) -> np.ndarray:
        return np.interp(x, self.x, self.y)


def skew_of(x: np.ndarray, y: np.ndarray, height: float) -> float:
    """The angle at which the middles of marks of this `height` fall into the fewest rows."""
    rows = (y * np.cos(_SKEWS)[:, None] - x * np.sin(_SKEWS)[:, None]) * 8 / height
    rows = (rows - rows.min()).astype(int) + 8
    counts = np.array([np.bincount(each, minlength=rows.max() + 9) for each in rows], float)
    sharpness = np.sum(ndimage.gaussian_filter1d(counts, 1.5) ** 2, 1)
    return float(_SKEWS[np.argmax(sharpness * (1 - 0.2 * np.abs(_SKEWS)))])


def rows_of(boxes: np.ndarray, middles: np.ndarray) -> list[Row]:
    """For marks with `boxes` [n,4] (x, y, width, height), whose ink centres on the y `middles`."""
    if not len(boxes):
        return []
    cells = np.rint(_FINE * np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])).astype(int)
    filled, weight = np.zeros((2, *(cells[:, :1:-1].max(0) + 2 * _FINE)), "float32")
    centre_rows = (_FINE * middles).astype(int)
    for (left, top, right, bottom), row in zip(cells, centre_rows, strict=True):
        filled[top:bottom, left : max(right, left + 1)] = 1
        weight[row, left : max(right, left + 1)] += min((bottom - top) / _FINE, 1.2) ** 2
    gutters = _gutters(filled > 0)
    density = ndimage.gaussian_filter(weight, (0.42 * _FINE, 1.2 * _FINE), mode="constant")
    is_ridge = (density == ndimage.maximum_filter1d(density, _FINE + 1, 0)) & (density > 0.01)
    ridges, _ = ndimage.label(ndimage.maximum_filter1d(is_ridge, 2, 0) & ~gutters, np.ones((3, 3)))
    if not ridges.any():
        return []
    _, nearest = ndimage.distance_transform_edt(ridges == 0, (2, 1), return_indices=True)
    centres = boxes[:, 0] + boxes[:, 2] / 2
    owners = ridges[tuple(nearest[:, centre_rows, (_FINE * centres).astype(int)])]
    pieces = [_row(np.flatnonzero(owners == each), boxes, middles) for each in np.unique(owners)]
    return _without_strays(_joined(_without_strays(pieces, boxes), boxes, middles, gutters), boxes)


def _row(marks: np.ndarray, boxes: np.ndarray, middles: np.ndarray) -> Row:
    left, _, width, height = boxes[marks].T
    centres, size = left + width / 2, float(np.quantile(height, 0.3))
    x = np.linspace(centres.min(), centres.max(), int(np.ptp(centres) / 2) + 2)
    weights = np.exp(-np.abs(x[:, None] - centres) / (4 * max(size, 1))) * width * height + 1e-12
    y = weights @ middles[marks] / weights.sum(1)
    return Row(marks, x, y, left.min(), (left + width).max(), size)


def _without_strays(pieces: list[Row], boxes: np.ndarray) -> list[Row]:
    """Accents and the tails of letters make short ridges beside a true row."""
    kept: list[Row] = []
    for piece in sorted(pieces, key=lambda row: -np.prod(boxes[row.marks, 2:], 1).sum()):
        x, y = piece.x.mean(), piece.y.mean()
        reach = _STRAY if boxes[piece.marks, 3].max() > 0.95 else _SMALL_STRAY
        if not any(
            row.left - 1 < x < row.right + 1 and abs(row.level(x) - y) < reach * row.size
            for row in kept
        ):
            kept.append(piece)
    return kept


def _joined(
    pieces: list[Row], boxes: np.ndarray, middles: np.ndarray, gutters: np.ndarray
) -> list[Row]:
    """Pieces that go on from one another make a row, however wide the gap, up to a gutter."""
    rows: list[Row] = []
    for piece in sorted(pieces, key=lambda row: row.left):
        misfits = []
        for row in rows:
            step, gap = abs(row.y[-1] - piece.y[0]), piece.left - row.right
            start, end = (int(_FINE * x) for x in (row.x[-1], piece.x[0]))
            is_parted = gutters[int(_FINE * piece.y[0]), start:end].any()
            fits = step < 0.75 * max(row.size, piece.size) and gap > -2 and not is_parted
            misfits.append(step + 0.02 * gap if fits else np.inf)
        if np.isfinite(min(misfits, default=np.inf)):
            best = int(np.argmin(misfits))
            rows[best] = _row(np.append(rows[best].marks, piece.marks), boxes, middles)
        else:
            rows.append(piece)
    return rows


def _gutters(filled: np.ndarray) -> np.ndarray:
    """The white cells that part columns, or a column from its marginal notes."""

    def share(reach: float, height: int, way: int) -> np.ndarray:
        """Of the rows of cells around each, those with a mark within `reach` to one side."""
        cells = round(reach * _FINE)
        near = ndimage.maximum_filter1d(
            filled[:, ::way], cells, 1, mode="constant", origin=(cells - 1) // 2
        )
        return ndimage.uniform_filter1d(near[:, ::way] * 1.0, height * _FINE, 0, mode="constant")

    is_gutter = np.zeros_like(filled)
    for (width, height), way in itertools.product(_GUTTERS, (1, -1)):
        size = height * _FINE + 1, round(width * _FINE)
        is_gutter |= (
            ~ndimage.maximum_filter(filled, size, mode="constant")
            & (share(_EDGE + width / 2, height, way) > 0.3)
            & (share(_BESIDE, _GUTTERS[-1][1], -way) > 0.22)
        )
    # It goes on beyond a picture or a heading, and for as long as its cells stay white.
    width = _GUTTERS[0][0]
    is_white = ~ndimage.maximum_filter1d(filled, round(width * _FINE), 1, mode="constant")
    has_edges = np.minimum(*(share(3 * _EDGE, _RESUMED, way) for way in (1, -1))) > 0.25
    is_resumed = has_edges & ndimage.minimum_filter1d(is_white, _RESUMED * _FINE, 0, mode="nearest")
    is_gutter |= is_resumed & ndimage.maximum_filter1d(is_gutter.any(0), _FINE + 1)
    runs, _ = ndimage.label(is_white, [[0, 1, 0]] * 3)
    return np.isin(runs, runs[is_gutter])
