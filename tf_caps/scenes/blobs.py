"""Connected blobs of ink, which give the objects' size and the first examples."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage

from tf_caps.figure.frame import SPREAD

INKED = 0.4

# A disc fills its circle to 1, a square to 0.95, and a bold 8 to about 0.5.
_SOLID = 0.7
_BRIDGED = 11  # points
_SMALL = 0.35  # blobs under this share of the usual height say nothing of the objects' size


class Measures(NamedTuple):
    """n blobs' `areas`, the `deviations` of their rows, and whether each `is_whole`, or cut off."""

    areas: np.ndarray
    deviations: np.ndarray
    is_whole: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0), np.zeros(0), np.zeros(0, bool))


def labelled(ink: np.ndarray) -> tuple[np.ndarray, list[tuple[slice, slice]]]:
    """Numbers the blobs of `ink` [h,w,C] from 1, and gives the box of each."""
    labels, _ = ndimage.label(ink.max(2) > INKED)
    return labels, ndimage.find_objects(labels)


def measured(ink: np.ndarray, aside: np.ndarray, cell: float) -> Measures:
    """The blobs of `ink` [h,w] outside of the mask `aside`. A point is `cell` pixels wide."""
    kept = (ink > INKED) & ~aside
    if aside.any():  # a stroke may cross a rule
        kept |= (ink > INKED) & ndimage.grey_closing(kept, _BRIDGED)
    labels, _ = ndimage.label(kept, np.ones((3, 3)))
    areas, spread = _moments(labels, ink)
    is_whole = np.ones(len(areas), bool)
    is_whole[labels[ndimage.maximum_filter(aside, 3, mode="constant", cval=1)]] = False
    kept = areas > 4
    return Measures(cell**2 * areas[kept], cell * np.sqrt(spread[kept, 0, 0]), is_whole[kept])


def solid(inked: np.ndarray) -> np.ndarray:
    """The mask of the blobs of `inked` [h,w] that are filled and round, like specks and holes."""
    labels, _ = ndimage.label(inked, np.ones((3, 3)))
    areas, spread = _moments(labels, inked)
    return (areas > _SOLID * 4 * np.pi * np.linalg.eigvalsh(spread)[:, 1])[labels]


def object_size(pages: Iterable[Measures]) -> float | None:
    """The side, in pixels, of a view that the taller objects fill. None if there is no ink."""
    areas, deviations, is_whole = map(np.concatenate, zip(Measures.none(), *pages, strict=True))
    if not len(areas):
        return None
    if areas @ is_whole > 0.05 * areas.sum():
        deviations = deviations[is_whole]
    middle = np.quantile(deviations, 0.5, weights=deviations**1.5, method="inverted_cdf")
    tall, usual = np.quantile(deviations[deviations > _SMALL * middle], [0.95, 0.7])
    return float(min(tall, 1.45 * usual)) / SPREAD  # any taller are objects that touch


def count(blobs: Measures) -> int:
    """How many of the `blobs` are at least half as tall as the tallest."""
    return int(np.sum(blobs.deviations >= blobs.deviations.max(initial=0) / 2))


def blob_views(ink: np.ndarray, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """Each blob of `ink` [h,w,C] that fits a view of `size`, alone in that view."""
    labels, boxes = labelled(ink)
    for number, box in enumerate(boxes, 1):
        around = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in box)
        own = labels[around] == number
        if own.sum() > 4 and np.all(np.less_equal(own.shape, np.add(size, 2))):
            yield centred(ink[around] * ndimage.binary_dilation(own)[..., None], size)


def densest(ink: np.ndarray, size: tuple[int, int]) -> tuple[slice, ...]:
    """The rows and columns of a part of `ink` [h,w,C], of at most `size`, that holds much of it."""
    spans: list[slice] = []
    for axis, side in enumerate(size):
        profile = ink[tuple(spans)].sum((1 - axis, 2))
        start = int(np.convolve(profile, np.ones(min(side, len(profile))), "valid").argmax())
        spans.append(slice(start, start + side))
    return tuple(spans)


def off_centre(ink: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The rows and columns from the middle of a view of `size` to the ink's centre of mass."""
    return np.array(ndimage.center_of_mass(ink.max(2) + 1e-9)) - (np.array(size) - 1) / 2


def centred(ink: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`ink` [h,w,C] with its centre of mass in the middle of a view of `size`."""
    offset = [*off_centre(ink, size), 0]
    shape = (*size, ink.shape[2])
    return ndimage.affine_transform(ink, np.eye(3), offset, shape, order=1, mode="grid-constant")


def _moments(labels: np.ndarray, ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label's ink [n+1], and the covariance of its rows and columns [n+1,2,2]."""
    places = np.nonzero(labels)
    numbers, weights = labels[places], ink[places].astype(float)
    areas = np.bincount(numbers, weights, 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(numbers, weights * values, 1) / (areas + 1e-9)

    offsets = [along - mean(along)[numbers] for along in places]
    spread = np.array([[mean(first * second) for first in offsets] for second in offsets])
    return areas, np.moveaxis(spread, 2, 0) + np.eye(2) / 12  # a pixel has a size of its own
