"""The search for nearest neighbours, and the graph that links them."""

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors


def nearest(points: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """For each of `points` [n,F], the closest `count` rows of `among` [m,F], or all m, in order."""
    search = NearestNeighbors(n_neighbors=min(count, len(among)), algorithm="brute")
    return search.fit(among).kneighbors(points, return_distance=False)


def nearest_others(points: np.ndarray, count: int) -> np.ndarray:
    """[n,count]: the closest other rows. If too few, they repeat; a lone row is its own."""
    found = nearest(points, points, count + 1)
    # Among copies, a row need not come first in its own list.
    is_itself = found == np.arange(len(points))[:, None]
    others = np.take_along_axis(found, np.argsort(is_itself, 1, kind="stable"), 1)
    return others[:, np.arange(count) % max(found.shape[1] - 1, 1)]


def linked(neighbors: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """The symmetric graph [n,n] of `neighbors` [n,k], whose ranks have the `weights` [k]."""
    size, count = neighbors.shape
    links = np.tile(weights, size), neighbors.ravel(), count * np.arange(size + 1)
    graph = sparse.csr_array(links, (size, size))
    return graph + graph.T
