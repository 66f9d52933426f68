"""Ink that can be no object, whatever it looks like from close by: rules, borders and holes."""

import numpy as np
from scipy import ndimage
from skimage.segmentation import clear_border

from tf_caps.scenes import blobs

_STEEPEST = 0.12  # the slope of a rule
_BANDS = 8  # a run is tested in this many pieces
# Objects stand side by side more often than on each other, so a level rule must be longer.
_UPRIGHT_VIEWS, _LEVEL_FACTOR = 1.1, 2.8
# In thicknesses of the thickest object: the length of a broad rule, and the breadth of a blot.
_SLENDER, _THICK = 7, 2.5
# A frame spans this share of a picture. It is this slender, unless it lies at the picture's edge.
_SPANNING, _SPANNING_SLENDER = 0.6, 25


def without_clutter(ink: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """`ink` [h,w,C] less what is unlike all of the `typical` objects [K,H,W,C] in its size.

    A stroke that crosses a rule stays whole.
    """
    inked, thickness = ink.max(2) > blobs.INKED / 2, _thickness(typical)
    side = round(_THICK * thickness) | 1
    blots = ndimage.maximum_filter(ndimage.minimum_filter(inked, side), side + 4)
    across, shortest = typical.shape[1] // 4, _UPRIGHT_VIEWS * typical.shape[1]
    thin = inked & ~ndimage.grey_opening(inked, across + 2)
    level, upright = np.zeros((2, *inked.shape), bool)
    for strokes, length in ((thin, shortest), (inked, max(shortest, _SLENDER * thickness))):
        found = _rules(strokes, round(_LEVEL_FACTOR * length), round(length))
        level, upright = level | found[0], upright | found[1]
    kept = ink * ~(blots | level | upright)[..., None]
    for mask, size in ((level & ~upright, (across, 3, 1)), (upright & ~level, (3, across, 1))):
        if mask.any():
            kept[mask] = np.minimum(ink, ndimage.grey_closing(kept, size))[mask]
    if not has_discs(typical):
        specks = blobs.solid(kept.max(2) > blobs.INKED)
        kept[ndimage.maximum_filter(specks, 3) & (specks | (kept.max(2) <= blobs.INKED))] = 0
    return kept


def has_discs(typical: np.ndarray) -> bool:
    """Whether any of the `typical` objects [K,H,W,C] is, or has, a dot or another filled shape."""
    return bool(blobs.solid(_outlines(typical)).any())


def frames(inked: np.ndarray) -> np.ndarray:
    """The borders and long rules of `inked` [h,w], which can be told before any size is known."""
    length = round(_SPANNING * max(inked.shape))
    broad = ndimage.grey_opening(inked, length // _SPANNING_SLENDER + 1)
    strokes = inked & ~clear_border(broad)
    return np.logical_or(*_rules(strokes, length, length))


def _rules(inked: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the straight runs in `inked`: level ones of `width`, upright ones of `height`."""
    return _level_runs(inked, width), _level_runs(inked.T, height).T


def _level_runs(inked: np.ndarray, length: int) -> np.ndarray:
    labels, _ = ndimage.label(inked, np.ones((3, 3)))
    is_long = [
        columns.stop - columns.start >= length for _, columns in ndimage.find_objects(labels)
    ]
    if not any(is_long):
        return np.zeros_like(inked)
    long, band = np.append(False, is_long)[labels], max(length // _BANDS, 1)
    slack = int(_STEEPEST * band / 2) + 1  # how far a rule may stray within a band
    tall = ndimage.maximum_filter1d(long, 2 * slack + 1, 0)
    bands = np.logical_and.reduceat(tall, np.arange(0, inked.shape[1], band), 1)
    count, most = bands.shape[1], int(_STEEPEST * length / slack) + 1
    found, pieces = np.zeros_like(bands), min(-(-length // band), count)
    for slope in np.linspace(-_STEEPEST, _STEEPEST, 2 * most + 1):
        shifts = np.rint(slope * band * np.arange(count)).astype(int)
        rows = np.arange(len(bands))[:, None] + shifts - shifts.min()
        sheared = np.zeros((rows.max() + 1, count), bool)
        sheared[rows, np.arange(count)] = bands
        found |= ndimage.binary_opening(sheared, np.ones((1, pieces)))[rows, np.arange(count)]
    to_their_ends = ndimage.maximum_filter1d(found, 3, 1)
    return np.repeat(to_their_ends, band, 1)[:, : inked.shape[1]] & tall


def _thickness(typical: np.ndarray) -> float:
    """The diameter of the largest disc that fits into any of them."""
    return 2 * float(ndimage.distance_transform_edt(_outlines(typical)).max()) + 1e-3


def _outlines(typical: np.ndarray) -> np.ndarray:
    """The masks of all of them, side by side."""
    inks = np.pad(typical.max(3), [(0, 0), (1, 1), (1, 1)])
    return np.hstack([ink > blobs.INKED * ink.max() for ink in inks])
