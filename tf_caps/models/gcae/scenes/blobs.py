"""Connected blobs of ink, which give the objects' size and the first examples."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import ndimage

from tf_caps.figure.frame import SPREAD
from tf_caps.figure.page import Page

_INKED = 0.4
_MEASURED_PIXELS = 4_000_000
# Blobs under this share of a large one's ink are specks.
_SPECK = 0.1
# A mark is under this share of a view high, and lies within this share of its owner.
_MARK_HEIGHT, _MARK_GAP = 0.3, 0.25


def labelled(ink: np.ndarray) -> tuple[np.ndarray, list[tuple[slice, slice]]]:
    """Numbers the blobs of `ink` [h,w,C] from 1, and gives the box of each."""
    labels, _ = ndimage.label(ink.max(2) > _INKED)
    return labels, ndimage.find_objects(labels)


def with_marks(ink: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Numbers the blobs [h,w], so that a dot or an accent shares the number of the one below it."""
    labels, boxes = labelled(ink)
    owners = np.arange(len(boxes) + 1)
    for number, (rows, columns) in reversed(list(enumerate(boxes, 1))):
        if rows.stop - rows.start > _MARK_HEIGHT * size[0]:
            continue
        below = labels[rows.stop : rows.stop + round(_MARK_GAP * size[0]), columns]
        if below.any():
            owner = owners[np.bincount(below[below > 0]).argmax()]
            if boxes[owner - 1][0].stop - rows.start <= size[0]:
                owners[number] = owner
    return owners[labels]


def object_size(pages: Iterable[Page]) -> float | None:
    """The side, in pixels, of a view that the taller objects fill. None if there is no ink."""
    blobs = np.array([blob for page in pages for blob in _measured(page)]).reshape(-1, 3)
    if not len(blobs):
        return None
    areas, deviations, is_whole = blobs[blobs[:, 0] >= _SPECK * np.quantile(blobs[:, 0], 0.8)].T
    chosen = deviations[is_whole > 0] if areas @ is_whole > 0.05 * areas.sum() else deviations
    tall, usual = np.quantile(chosen, [0.95, 0.7])
    return float(min(tall, 1.45 * usual)) / SPREAD  # any taller are objects that touch


def is_flooded(page: Page, size: float) -> bool:
    """Whether much of the ink lies in areas far larger than objects of `size`."""
    inked = page.ink(size / 4, 1, *map(range, page.size(size / 4)))[..., 0] > _INKED / 2
    return ndimage.binary_opening(inked, np.ones((7, 7))).sum() > 0.5 * inked.sum()


def blob_views(ink: np.ndarray, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """Each blob of `ink` [h,w,C] that fits a view of `size`, alone with its marks in that view."""
    labels = with_marks(ink, size)
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box is None:
            continue
        around = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in box)
        own = labels[around] == number
        if own.sum() > 4 and np.all(np.less_equal(own.shape, np.add(size, 2))):
            yield centred(ink[around] * ndimage.binary_dilation(own)[..., None], size)


def off_centre(ink: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The rows and columns from the middle of a view of `size` to the ink's centre of mass."""
    return np.array(ndimage.center_of_mass(ink.max(2) + 1e-9)) - (np.array(size) - 1) / 2


def centred(ink: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`ink` [h,w,C] with its centre of mass in the middle of a view of `size`."""
    offset = [*off_centre(ink, size), 0]
    shape = (*size, ink.shape[2])
    return ndimage.affine_transform(ink, np.eye(3), offset, shape, order=1, mode="grid-constant")


def _measured(page: Page) -> Iterator[tuple[float, float, bool]]:
    """Each blob's area, the deviation of its rows, and whether it is clear of the border."""
    cell = max(math.sqrt(math.prod(page.picture.size) / _MEASURED_PIXELS), 1)
    ink = page.ink(cell, 1, *map(range, page.size(cell)))
    labels, boxes = labelled(ink)
    for number, box in enumerate(boxes, 1):
        rows = np.sum(ink[box][..., 0] * (labels[box] == number), 1)
        variance = np.cov(np.arange(len(rows)), aweights=rows, bias=True) + 1 / 12
        inside = (
            span.start > 0 and span.stop < side for span, side in zip(box, ink.shape, strict=False)
        )
        if rows.sum() > 4:
            yield cell**2 * rows.sum(), cell * math.sqrt(variance), all(inside)
