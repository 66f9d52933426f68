"""Finds the lines of a page, each with its own ink alone."""

import functools
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from PIL import Image
from scipy import ndimage

from tf_caps.documents import strips
from tf_caps.documents.lettering import lettering
from tf_caps.documents.reading_order import in_reading_order
from tf_caps.documents.rows import Row, rows_of
from tf_caps.documents.sheet import UNIT, Blobs, Sheet

# In units: the heights of the blobs that mark a row. Taller ones may be of two rows that touch.
_SMALLEST, _TALLEST = 0.6, 2.7
# In a row's own size: how far its ink reaches up and down, and beyond its ends.
_REACH, _BEYOND = 2.0, 2.5
_INDENT = 2  # the units between an initial and its rows, at most
_SHADE = 0.8  # a ground that is darker than this share of the paper may be a painting
_SHARED = -2
_SLANTS = np.arange(-8, 21) / 40
# In units: a gap that parts phrases, half of a long phrase, and the room for a page's number.
_WIDE, _LONG, _HEAD = 3, 5, 7


@dataclass(frozen=True)
class Phrase:
    """A stretch of a row in which no gap is wide. Its `dark` [h,w] holds only its own ink.

    Attributes:
        corner: [2], the page's x and y of its top left corner.
        down: [2], the step on the page from one of its rows to the next.
        x_height: in the page's pixels, as far as this phrase alone tells.
        row: the same number for all phrases of a row.
        is_aside: whether it lies off the page's block of text or its paper, where most ink is dirt.
        is_initial: whether it is one large capital, with which the row begins.
    """

    dark: np.ndarray
    corner: np.ndarray
    down: np.ndarray
    x_height: float
    row: int
    is_aside: bool
    is_initial: bool

    @property
    def length(self) -> float:
        """In its own x-heights."""
        return self.dark.shape[1] * float(np.linalg.norm(self.down)) / self.x_height

    @property
    def contrast(self) -> float:
        return float(np.sum(self.dark**5) / (np.sum(self.dark**4) + 1e-12))

    @property
    def ink_height(self) -> float:
        """In the page's pixels."""
        rows = np.count_nonzero(self.dark.max(1) > self.contrast / 2)
        return rows * float(np.linalg.norm(self.down))

    def differs_from(self, x_height: float) -> bool:
        """Whether it is surely set in another size, or in capitals."""
        return abs(np.log(self.x_height / x_height)) > 0.15 + 1 / self.length

    def strip(self, x_height: float, slant: float) -> "Strip":
        step = float(np.linalg.norm(self.down))
        ink, places = map(
            np.asarray, _traced(strips.strip_of, 2)(self.dark, x_height / step, slant)
        )
        across = self.down[::-1] * [1, -1]
        middle = self.corner + places[:, :1] * across + places[:, 1:] * self.down
        return Strip(
            ink, middle, np.tile(self.down / step * x_height / strips.X_HEIGHT, (len(middle), 1))
        )


class Strip(NamedTuple):
    """A line as a reader sees it: `ink` [HEIGHT,W].

    On the page, its middle row runs through `middle` [W,2], and `down` [W,2] leads to the next row.
    """

    ink: np.ndarray
    middle: np.ndarray
    down: np.ndarray

    def columns(self, which: slice | np.ndarray) -> "Strip":
        return Strip(self.ink[:, which], self.middle[which], self.down[which])

    def joined(self, other: "Strip") -> "Strip":
        middle, down = (np.vstack(pair) for pair in zip(self[1:], other[1:], strict=True))
        return Strip(np.hstack([self.ink, other.ink]), middle, down)

    def curve(self, start: int, stop: int, row: float) -> np.ndarray:
        """[n,2]: points on the page, along a `row` from the column `start` to `stop`."""
        count = (stop - start) // (8 * strips.X_HEIGHT) + 2
        columns = np.linspace(start, stop, count, dtype=int).clip(0, len(self.middle) - 1)
        return self.middle[columns] + (row - strips.MIDDLE) * self.down[columns]


def find_phrases(picture: Image.Image, x_height: float | None = None) -> list[Phrase]:
    """Row by row from the left. `x_height` serves a page that has too few letters to tell."""
    if (sheet := Sheet.of(picture, x_height)) is None:
        return []
    blobs, is_text = lettering(sheet)
    height = blobs.height / UNIT
    rows = _rows(blobs, is_text & (height > _SMALLEST) & (height <= _TALLEST), 1)
    # What is left over may be the letters of a heading, or initials.
    ordinary, owners = len(rows), _owners(blobs, is_text, rows)
    rows += _rows(blobs, is_text & (height > _TALLEST) & (owners == -1), _TALLEST)
    owners = _owners(blobs, is_text, rows)
    spans = [
        (number, *span)
        for number in range(len(rows))
        for span in _spans(blobs, owners, rows, number)
    ]
    places = np.array([(a / UNIT, b / UNIT, rows[n].level(a / UNIT)) for n, a, b in spans])
    phrases, asides = [], _are_aside(sheet, places.reshape(-1, 3))
    for (number, start, stop), is_aside in zip(spans, asides, strict=True):
        if (
            is_aside
            and min(start, sheet.dark.shape[1] - stop) < UNIT
            and stop - start < _LONG * UNIT
        ):
            continue  # of the facing page
        dark, top = _cut(sheet, blobs, owners, rows, number, np.arange(start, stop))
        corner, down = sheet.to_page @ (start, top, 1), sheet.to_page[:, 1]
        measured = float(_traced(strips.measured_x_height, 0)(dark))
        x_height = max(measured, UNIT / 4) * float(np.linalg.norm(down))
        begun = _begun_by(rows[number], rows[:ordinary]) if number >= ordinary else None
        row = number if begun is None else begun
        phrases.append(Phrase(dark, corner, down, x_height, row, is_aside, begun is not None))
    return sorted(phrases, key=lambda each: (each.row, each.corner @ (each.down[::-1] * [1, -1])))


def ordered(found: list[Strip], right_to_left: bool = False) -> list[int]:
    """The order in which to read the strips of one page."""
    if not found:
        return []
    down = np.median([each.down[0] for each in found], 0)
    axes = np.array([down[::-1] * [1, -1], down]).T / (strips.X_HEIGHT * down @ down)
    places = (each.middle[strips.MARGIN : -strips.MARGIN] @ axes for each in found)
    spans = [(x.min(), x.max(), y.mean()) for x, y in map(np.transpose, places)]
    return in_reading_order(np.array(spans), right_to_left)


def usual_x_height(phrases: list[Phrase], expected: float | None = None) -> float:
    """That of most of their text, or the `expected` one if that is within the measure's noise."""
    heights, lengths = np.array([(each.x_height, each.length) for each in phrases]).T
    usual = float(np.quantile(heights, 0.5, weights=lengths**2, method="inverted_cdf"))
    noise = strips.x_height_noise(lengths.sum())
    return expected if expected and abs(np.log(usual / expected)) < noise else usual


def usual_slant(inks: Sequence[np.ndarray]) -> float:
    """The columns for each row by which the strokes of strips [HEIGHT,W] lean to the right."""
    spectra = np.fft.rfft(np.hstack(inks))
    waves, rows = np.fft.rfftfreq(2 * spectra.shape[1] - 2), np.arange(strips.HEIGHT)[:, None]
    upright = (np.sum(spectra * np.exp(-2j * np.pi * waves * rows * s), 0) for s in _SLANTS)
    return float(_SLANTS[np.argmax([np.sum(np.abs(waves * each) ** 2) for each in upright])])


@functools.cache
def _traced(function: Any, scalars: int) -> Any:
    return tf.function(function, [tf.TensorSpec([None] * 2), *[tf.TensorSpec([])] * scalars])


def _rows(blobs: Blobs, is_mark: np.ndarray, scale: float) -> list[Row]:
    """In the sheet's units, for marks of `scale` units. Their `marks` are the blobs' numbers."""
    numbers = np.flatnonzero(is_mark)
    boxes = np.column_stack([blobs.left, blobs.top, blobs.width, blobs.height])[numbers]
    found = rows_of(boxes / (scale * UNIT), blobs.y[numbers] / (scale * UNIT))
    return [Row(numbers[row.marks], *(scale * each for each in astuple(row)[1:])) for row in found]


def _spans(blobs: Blobs, owners: np.ndarray, rows: list[Row], number: int) -> list[np.ndarray]:
    """The first and last columns of each phrase of a row."""
    row, level = rows[number], UNIT * rows[number].level(blobs.x / UNIT)
    right = blobs.left + blobs.width
    is_own = (owners == _SHARED) & (blobs.top < level) & (level < blobs.top + blobs.height)
    is_own &= (right > UNIT * (row.left - 1)) & (blobs.left < UNIT * (row.right + 1))
    own = np.flatnonzero(is_own | (owners == number))
    if not len(own):
        return []
    own = own[np.argsort(blobs.left[own])]
    lefts, rights = blobs.left[own], np.maximum.accumulate(right[own])
    ends = np.flatnonzero(lefts[1:] - rights[:-1] > _WIDE * UNIT * row.size)
    spans = np.column_stack([lefts[np.append(0, ends + 1)] - 2, rights[np.append(ends, -1)] + 2])
    return list(spans.clip(0, blobs.labels.shape[1]))


def _are_aside(sheet: Sheet, places: np.ndarray) -> np.ndarray:
    """For phrases whose `places` [n,3] are their left and right ends and their y."""
    left, right, y = places.T
    windows = (UNIT * np.column_stack([y - 1, y + 1, left, right])).astype(int).clip(0)
    paper = np.array([np.quantile(sheet.grey[a:b, c:d], 0.85) for a, b, c, d in windows])
    if np.sum(is_long := right - left > 2 * _LONG) < 2:
        return np.zeros(len(places), bool)
    is_shaded = paper < _SHADE * np.quantile(paper[is_long], 0.7)
    is_long &= ~is_shaded
    is_beside = (right < left[is_long].min() - 0.5) | (left > right[is_long].max() + 0.5)
    return is_shaded | is_beside | (y < y[is_long].min() - _HEAD) | (y > y[is_long].max() + _HEAD)


def _begun_by(large: Row, rows: list[Row]) -> int | None:
    """The first of the `rows` that begin beside it, if it is one letter."""
    beside = [
        (row.y[0], number)
        for number, row in enumerate(rows)
        if -1 < row.left - large.right < _INDENT and abs(row.y[0] - large.y[0]) < large.height / 2
    ]
    return min(beside)[1] if beside and len(large.marks) == 1 else None


def _owners(blobs: Blobs, is_text: np.ndarray, rows: list[Row]) -> np.ndarray:
    """[n+1]: the row of each blob, or -1, or `_SHARED` for one that runs through several."""
    if not rows:
        return np.full(len(is_text), -1)
    left, top, width, height = (
        each / UNIT for each in (blobs.left, blobs.top, blobs.width, blobs.height)
    )
    levels = np.array([row.level(blobs.x / UNIT) for row in rows])
    starts, ends, sizes = np.array([(row.left, row.right, row.size) for row in rows]).T[..., None]
    beyond = np.maximum(starts - left - width, left - ends).clip(0) / sizes
    below = (blobs.y / UNIT - levels) / sizes
    # An accent lies further above its letter than a comma lies below.
    distances = np.where(below < 0, -0.8 * below, below) + 0.2 * beyond
    is_dash = (width > 4 * height) & (width > 1) & (np.abs(below) < 0.5)
    is_near = (np.abs(below) < _REACH) & (beyond < _BEYOND * (1 + is_dash))
    owners = np.where(is_text & is_near.any(0), np.where(is_near, distances, np.inf).argmin(0), -1)
    is_level = (levels > top + 0.2) & (levels < top + height - 0.2)
    crosses = is_level & (beyond < 1)
    is_among = (left + width / 2 > starts) & (left + width / 2 < ends)
    several = is_text & (crosses.sum(0) > 1) & (height > _TALLEST * 0.8)
    # An initial stands beside its rows, and is as broad as it is tall.
    is_initial = ~(crosses & is_among).any(0) & (blobs.area > 2.5 * UNIT**2)
    is_initial &= (is_level & (beyond < _INDENT)).sum(0) > 1
    owners[several], owners[is_initial] = _SHARED, -1
    owners[(height > _TALLEST) & ~crosses.any(0)] = -1
    for number, row in enumerate(rows):
        is_sure = ~several[row.marks] & ((height[row.marks] > 1) | (owners[row.marks] < 0))
        owners[row.marks[is_sure | (row.height > _TALLEST)]] = number
    return owners


def _cut(
    sheet: Sheet,
    blobs: Blobs,
    owners: np.ndarray,
    rows: list[Row],
    number: int,
    columns: np.ndarray,
) -> tuple[np.ndarray, int]:
    """A row's own ink in some `columns`, and the sheet's row at which that picture starts."""
    row = rows[number]
    reach = round(_REACH * row.size * UNIT)
    levels = row.level(columns / UNIT)
    first, last = round(UNIT * levels.min()) - reach, round(UNIT * levels.max()) + reach
    span = slice(max(first, 0), last), slice(columns[0], columns[-1] + 1)
    labels, dark = blobs.labels[span], sheet.dark[span]
    y = (span[0].start + np.arange(len(dark)))[:, None] / UNIT
    is_nearest = np.abs(y - levels) < _REACH * row.size
    for other in rows:
        if other is not row and first - reach < UNIT * other.y.mean() < last + reach:
            is_beside = (columns > UNIT * (other.left - 1)) & (columns < UNIT * (other.right + 1))
            is_nearest &= ~is_beside | (
                np.abs(y - levels) < np.abs(y - other.level(columns / UNIT))
            )
    is_own = (owners[labels] == number) | ((owners[labels] == _SHARED) & is_nearest)
    is_foreign = ndimage.maximum_filter((labels > 0) & ~is_own, 3) & ~is_own
    return dark * (ndimage.maximum_filter(is_own, UNIT // 2 + 1) & ~is_foreign), span[0].start
