"""Finds, with no labels, whether some kinds of figure are far commoner than others."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import entropy
from sklearn.preprocessing import normalize

from tf_caps.clustering import partition
from tf_caps.clustering.descriptors import edges_and_hue
from tf_caps.clustering.neighbors import linked, nearest, nearest_others
from tf_caps.clustering.projection import fitted_pca
from tf_caps.data import Split

_MOST_VIEWS, _MOST_KINDS, _COPIES = 4000, 30, 2
# The graph is first cut into this many pieces for each kind, and a piece needs a few views.
_PIECES, _SMALLEST_PIECE = 4, 5
# Kinds are even if they have the entropy of this share of as many equal ones.
_EVEN = 0.9
# Parts are no kinds if, on average, they send this share of their links to other parts.
_LEAKY = 0.25


def uneven_kinds(
    views: Split, distort: Callable[[np.ndarray], ArrayLike], count: int, seed: int
) -> np.ndarray | None:
    """The kind [n] of each of `views`, if they fall clearly into `count` kinds of uneven sizes.

    Each view is linked to its neighbours and to those of copies that `distort` makes. Without the
    copies, the styles of a common kind would lie further apart than two rare kinds do.
    """
    if count > _MOST_KINDS or len(views) < count * _PIECES * _SMALLEST_PIECE:
        return None
    random = np.random.default_rng(seed)
    chosen = views.subset(random.permutation(len(views))[:_MOST_VIEWS])
    found = [edges_and_hue(chosen)]
    for _ in range(_COPIES):
        copies = np.concatenate([distort(batch) for batch in chosen.batches(256)])
        found.append(edges_and_hue(Split.from_arrays(copies.clip(0, 1))))
    pca = fitted_pca(np.concatenate(found))
    points, *distorted = (normalize(pca.transform(each)) for each in found)

    graph = linked(nearest_others(points, partition.NEIGHBORS), partition.LINKS)
    for each in distorted:
        graph += linked(nearest(each, points, partition.NEIGHBORS), partition.LINKS) / _COPIES
    modes = partition.slowest_modes(graph, _PIECES * count, random)
    parts = partition.cut_and_merged(graph, modes, _PIECES * count, count)
    is_even = np.exp(entropy(np.bincount(parts))) > _EVEN * count
    if is_even or partition.normalized_cut(graph, parts, count) > _LEAKY * count:
        return None
    return parts[nearest(normalize(pca.transform(edges_and_hue(views))), points, 1)[:, 0]]
