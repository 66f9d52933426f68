"""Sorts the objects that were cut from scenes into kinds."""

import numpy as np
from scipy import ndimage

from tf_caps.clustering.descriptors import descriptors
from tf_caps.clustering.kmeans import fitted_kmeans
from tf_caps.clustering.partition import partition
from tf_caps.data import Split
from tf_caps.figure.slant import slant_tells_apart

# A kind is split if that gains this many times what merging two others loses.
_CLEARLY = 1.5
# Sizes count by this power, so that a rare letter is worth more than a second e.
_POWER = 0.75
# The objects of a scene share one light, so colour tells kinds apart as shape does.
_HUE_WEIGHT = 2.0


def sorted_objects(views: Split, count: int, seed: int) -> np.ndarray:
    """The part [n] of each view.

    The graph of neighbours gives parts to small groups of specks, and leaves similar letters
    together. So near duplicates are then merged, and their parts are used to split the most mixed.
    """
    pixels = views.read(np.arange(len(views)))
    upright, slants = map(np.array, zip(*map(_upright, pixels), strict=True))
    shapes = views if slant_tells_apart(upright, slants) else Split.from_arrays(upright.clip(0, 1))
    points = descriptors(shapes, _HUE_WEIGHT)
    parts = partition(points, count, seed)[0]
    points *= np.sqrt(pixels.max(3).sum((1, 2)))[:, None]
    splits = [_split(points[parts == part]) for part in range(count)]
    for _ in range(count):
        sizes = np.bincount(parts, minlength=count)
        means = np.eye(count)[parts].T @ points / np.maximum(sizes, 1)[:, None]
        costs = _apart(means[:, None], sizes[:, None], means, sizes) + np.diag([np.inf] * count)
        mixed = int(np.argmax([gain for gain, _ in splits]))
        costs[mixed] = costs[:, mixed] = np.inf
        kept, freed = np.unravel_index(costs.argmin(), costs.shape)
        if not splits[mixed][0] > _CLEARLY * costs[kept, freed]:
            break
        parts[parts == freed] = kept
        parts[np.flatnonzero(parts == mixed)[splits[mixed][1]]] = freed
        for part in (kept, freed, mixed):
            splits[part] = _split(points[parts == part])
    return parts


def _upright(view: np.ndarray) -> tuple[np.ndarray, float]:
    """The view without its slant, by which handwriting would be sorted, and that slant."""
    places = np.indices(view.shape[:2]).reshape(2, -1)
    (down, both), (_, across) = np.cov(places, aweights=view.max(2).ravel() + 1e-9)
    slant = np.clip(both / max(down, across / 2), -1, 1)
    shear, offset = [[1, 0, 0], [slant, 1, 0], [0, 0, 1]], (0, -slant * (len(view) - 1) / 2, 0)
    return ndimage.affine_transform(view, shear, offset, order=1), float(slant)


def _split(points: np.ndarray) -> tuple[float, np.ndarray]:
    """How far apart the two halves of `points` lie, and a mask of the second."""
    if len(points) < 6:
        return 0.0, np.zeros(len(points), bool)
    kmeans = fitted_kmeans(points, 2, restarts=2)
    (first, second), sizes = kmeans.cluster_centers_, np.bincount(kmeans.labels_, minlength=2)
    return float(_apart(first, sizes[0], second, sizes[1])), kmeans.labels_ == 1


def _apart(
    first: np.ndarray, size: np.ndarray, second: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """Ward's distance between groups with these means and sizes, with the sizes damped."""
    return np.sum((first - second) ** 2, -1) * (size * other / (size + other + 1e-9)) ** _POWER
