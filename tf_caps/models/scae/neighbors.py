"""Finds images that probably show the same thing, without labels (Van Gansbeke et al., 2020)."""

import math

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

_COMPONENTS = 50
# Neighbours are sought within blocks of at most this many images, so the cost grows linearly.
_BLOCK = 60_000


def search_blocks(size: int) -> list[np.ndarray]:
    """Rows 0 to `size` - 1 in interleaved blocks, since a folder is often sorted by class."""
    count = math.ceil(size / _BLOCK)
    return [np.arange(first, size, count) for first in range(count)]


def nearest_neighbors(codes: np.ndarray, count: int) -> np.ndarray:
    """[n,count] other rows of `codes` [n,F], by cosine on their leading principal components.

    If there are too few rows, neighbours repeat; a lone row is its own.
    """
    if len(codes) == 1 or not np.ptp(codes, axis=0).any():
        return np.repeat(np.arange(len(codes))[:, None], count, 1)
    projected = PCA(min(_COMPONENTS, *codes.shape), random_state=0).fit_transform(codes)
    search = NearestNeighbors(n_neighbors=min(count, len(codes) - 1), algorithm="brute")
    found = search.fit(normalize(projected)).kneighbors(return_distance=False)
    return found[:, np.arange(count) % found.shape[1]]
