"""k-means that is repeatable, and that bears fewer points than clusters."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning


def fitted_kmeans(
    features: np.ndarray, count: int, restarts: int = 10, weights: np.ndarray | None = None
) -> KMeans:
    """With `count` clusters, or one for each row if there are fewer."""
    kmeans = KMeans(min(count, len(features)), n_init=restarts, max_iter=1000, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return kmeans.fit(features, sample_weight=weights)


def kmeans_centers(features: np.ndarray, count: int, restarts: int = 10) -> np.ndarray:
    """[count,F]. With fewer rows than `count`, some centres repeat and stay empty."""
    centers = fitted_kmeans(features, count, restarts).cluster_centers_
    return np.resize(centers, (count, features.shape[1]))
