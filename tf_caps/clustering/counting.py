"""Chooses the number of clusters from the points alone."""

import numpy as np
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from tf_caps.clustering.kmeans import fitted_kmeans
from tf_caps.clustering.neighbors import linked, nearest_others
from tf_caps.clustering.partition import NEIGHBORS, slowest_modes
from tf_caps.errors import UsageError

FEWEST, MOST = 2, 30
#: More points than this add time, and little evidence.
ENOUGH = 3000

_SMALLEST_CLUSTER, _SCORED = 6, 1000


def evidence(points: np.ndarray) -> tuple[float, ...]:
    """How cleanly `points` [n,F] fall into 2, 3, ... clusters, up to 1.

    Each is the product of two silhouettes of one cut through the graph of neighbours. That in the
    graph's own space favours few clusters, and that among the points favours many.
    """
    random = np.random.default_rng(0)
    points = points[random.permutation(len(points))[:ENOUGH]]
    if (most := min(MOST, len(points) // _SMALLEST_CLUSTER)) < FEWEST:
        raise UsageError(
            f"{len(points)} training images are too few to count their kinds. "
            "Give num_clusters as a number."
        )
    graph = linked(nearest_others(points, NEIGHBORS), np.ones(NEIGHBORS))
    modes, scores = slowest_modes(graph, most, random), []
    for count in range(FEWEST, most + 1):
        places = normalize(modes[:, :count])
        parts = fitted_kmeans(places, count, restarts=2).labels_[:_SCORED]
        is_cut = len(np.unique(parts)) > 1
        both = [silhouette_score(x[:_SCORED], parts) if is_cut else 0 for x in (places, points)]
        scores.append(round(float(np.prod(np.maximum(both, 0))), 4))
    return tuple(scores)
