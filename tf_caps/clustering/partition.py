"""Cuts the graph of nearest neighbours into parts of any size, with few links between them."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lobpcg
from sklearn.preprocessing import normalize

from tf_caps.clustering.kmeans import fitted_kmeans
from tf_caps.clustering.neighbors import linked, nearest

NEIGHBORS = 10
#: The weight of the link to the nearest neighbour, to the next, and so on.
LINKS = np.arange(1, NEIGHBORS + 1) ** -0.5

# k-means prefers equal parts. So each trial cuts this many times too many, and merges them.
_SURPLUSES = (1, 1.5, 2, 3)
# The graph's rows times its parts. Further rows join the part of their nearest neighbour.
_MOST_WORK = 600_000


def partition(
    points: np.ndarray, count: int, seed: int, most_work: int = _MOST_WORK
) -> tuple[np.ndarray, np.ndarray]:
    """The part [n] of each of `points` [n,F], and its nearest other rows [n,NEIGHBORS]."""
    random = np.random.default_rng(seed)
    chosen = random.permutation(len(points))[: max(most_work // max(count, 10), 6 * count)]
    close = nearest(points, points[chosen], NEIGHBORS + 1)
    others = close[:, 1 + np.arange(NEIGHBORS) % (close.shape[1] - 1)]
    graph = linked(others[chosen], LINKS)

    modes = slowest_modes(graph, min(_SURPLUSES[-1] * count, len(chosen)), random)
    trials = [cut_and_merged(graph, modes, round(each * count), count) for each in _SURPLUSES]
    best = min(trials, key=lambda parts: normalized_cut(graph, parts, count))
    return best[close[:, 0]], chosen[others]


def slowest_modes(graph: sparse.csr_array, count: float, random: np.random.Generator) -> np.ndarray:
    """ARPACK would miss the repeated eigenvalues of a graph that falls into pieces."""
    scale = sparse.diags_array(graph.sum(1) ** -0.5)
    first = random.normal(size=(graph.shape[0], int(count)))
    with warnings.catch_warnings(action="ignore"):  # rough modes will do
        values, modes = lobpcg(scale @ graph @ scale, first, maxiter=80, tol=1e-3)
    return modes[:, np.argsort(-values)]


def cut_and_merged(
    graph: sparse.csr_array, modes: np.ndarray, pieces: int, count: int
) -> np.ndarray:
    """Parts [n]: `pieces` by k-means on as many of the graph's `modes`, merged into `count`."""
    cut = fitted_kmeans(normalize(modes[:, :pieces]), pieces, restarts=3).labels_
    return _merged(graph, cut, count)


def _between(graph: sparse.csr_array, parts: np.ndarray) -> np.ndarray:
    members = sparse.csr_array((np.ones(len(parts)), parts, np.arange(len(parts) + 1)))
    return (members.T @ graph @ members).toarray()


def _merged(graph: sparse.csr_array, parts: np.ndarray, count: int) -> np.ndarray:
    """Joins the two parts that send most of their links to each other, until `count` are left."""
    while (parts := np.unique(parts, return_inverse=True)[1]).max() >= count:
        shares = normalize(_between(graph, parts), "l1")
        ties = shares + shares.T - 3 * np.eye(len(shares))
        kept, joining = np.unravel_index(ties.argmax(), ties.shape)
        parts[parts == joining] = kept
    return parts


def normalized_cut(graph: sparse.csr_array, parts: np.ndarray, count: int) -> float:
    """The sum over the parts of the share of their links that leave them."""
    return count - np.trace(normalize(_between(graph, parts), "l1"))
