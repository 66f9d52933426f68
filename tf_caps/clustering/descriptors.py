"""Describes figures by their edges, with nothing learned."""

import numpy as np
from scipy import ndimage
from sklearn.preprocessing import normalize

from tf_caps.clustering.projection import directions
from tf_caps.data import Split

_CELLS, _DIRECTIONS = 7, 8
_HUE_WEIGHT = 0.3
_AT_ONCE = 2000


def descriptors(views: Split, hue_weight: float = _HUE_WEIGHT) -> np.ndarray:
    """[n,F] of length 1, which lie close together for views of one kind."""
    return directions(edges_and_hue(views, hue_weight))


def edges_and_hue(views: Split, hue_weight: float = _HUE_WEIGHT) -> np.ndarray:
    """[n,F], in which a row depends on its own view alone."""
    chunks = np.array_split(np.arange(len(views)), len(views) // _AT_ONCE + 1)
    return np.concatenate([_edges_and_hue(views.read(rows), hue_weight) for rows in chunks])


def _edges_and_hue(views: np.ndarray, hue_weight: float) -> np.ndarray:
    """How much edge faces each way in each cell of a grid, and the colour of the ink."""
    down, right = np.gradient(ndimage.gaussian_filter(views.max(-1), (0, 0.6, 0.6)), axis=(1, 2))
    strength, maps = np.hypot(down, right) + 1e-6, []
    rows, columns = map(_pooling, views.shape[1:3])
    for angle in np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False, dtype="float32"):
        facing = np.maximum((right * np.cos(angle) + down * np.sin(angle)) / strength, 0)
        maps.append(rows @ (strength * np.square(np.square(np.square(facing)))) @ columns.T)
    edges = normalize(np.sqrt(np.stack(maps, -1)).reshape(len(views), -1))
    return np.hstack([edges, hue_weight * normalize(views.sum((1, 2)))])


def _pooling(side: int) -> np.ndarray:
    cells, pixels = ((np.arange(count, dtype="float32") + 0.5) / count for count in (_CELLS, side))
    return np.exp(-0.5 * ((cells[:, None] - pixels) * 2 * _CELLS) ** 2)
