"""Tells the blobs that may be letters from rules, edges, pictures, blots and show-through."""

import numpy as np
from scipy import ndimage

from tf_caps.documents.sheet import UNIT, Blobs, Sheet

# Shares of the letters' contrast: where a blob ends, and what its darkest pixel must reach.
_INKED, _PRINTED = 0.45, 0.62
# In units. Even letters of several lines that touch are no larger than a picture is.
_PICTURE, _RULE, _BLOT = 7, 4.5, 1.1
_CELL = UNIT // 4


def lettering(sheet: Sheet) -> tuple[Blobs, np.ndarray]:
    """The sheet's blobs, and a mask [n+1] of those that may be text."""
    inked = sheet.dark > _INKED * sheet.contrast
    side = round(_BLOT * UNIT) | 1
    blots = ndimage.maximum_filter(ndimage.minimum_filter(inked, side), side + UNIT // 2)
    rules = _runs(inked, 0, 2 * _RULE) | _runs(inked, 1, 1.5 * _RULE)
    blobs = Blobs.of(inked & ~rules & ~blots)
    labels, height, width = blobs.labels, blobs.height / UNIT, blobs.width / UNIT
    is_text = np.bincount(labels[sheet.dark > _PRINTED * sheet.contrast], minlength=len(width)) > 0
    is_text &= ~((width > _RULE) & (blobs.area < 0.35 * UNIT * blobs.width) & (height < 0.8))
    is_text &= ~((height > 0.6 * _RULE) & (height > 6 * width))
    is_large = height > _PICTURE
    pictures = _pictures(is_large[labels] | _dense(inked) | blots, rules)
    is_text &= ~is_large & ~pictures[blobs.y.astype(int) // _CELL, blobs.x.astype(int) // _CELL]
    is_text[0] = False
    return blobs, is_text


def coarse(mask: np.ndarray, cell: int) -> np.ndarray:
    """Whether each square of `cell` pixels holds any of `mask`."""
    for axis in (0, 1):
        mask = np.logical_or.reduceat(mask, np.arange(0, mask.shape[axis], cell), axis)
    return mask


def _dense(inked: np.ndarray) -> np.ndarray:
    """Blobs that fill much of a large square, as a decorated initial does."""
    blobs = Blobs.of(coarse(inked, 2))
    is_large = np.minimum(blobs.height, blobs.width) > _RULE * UNIT / 2
    is_dense = is_large & (blobs.area > 0.55 * blobs.height * blobs.width)
    return is_dense[blobs.labels].repeat(2, 0).repeat(2, 1)[: len(inked), : inked.shape[1]]


def _runs(inked: np.ndarray, axis: int, units: float) -> np.ndarray:
    """Thin, unbroken runs along an `axis`. They are cut out, since letters may touch them."""
    length = round(units * UNIT) | 1
    runs = ndimage.maximum_filter1d(ndimage.minimum_filter1d(inked, length, axis), length, axis)
    return ndimage.maximum_filter1d(runs, 3, 1 - axis)


def _pictures(drawn: np.ndarray, rules: np.ndarray) -> np.ndarray:
    """The cells that lie among the large strokes. A frame around a page has none inside."""
    cells = np.pad(coarse(drawn | rules, _CELL), 8)
    closed = ndimage.minimum_filter(ndimage.maximum_filter(cells, 9), 9)
    holes, _ = ndimage.label(~closed)
    is_small = np.bincount(holes.ravel()) < (2 * _PICTURE * UNIT / _CELL) ** 2
    regions, _ = ndimage.label((closed | is_small[holes])[8:-8, 8:-8])
    # Rules alone make a table or an underlined passage, and no picture.
    has_strokes = np.bincount(regions[coarse(drawn, _CELL)], minlength=regions.max() + 1)
    return (regions > 0) & (has_strokes > 0.1 * np.bincount(regions.ravel()))[regions]
