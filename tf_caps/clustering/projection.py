"""Principal components, on which distances are cheaper and less noisy."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

_COMPONENTS = 50
_LEAST_VARIANCE = 0.1  # of the mean, or a direction in which nothing changes would be all


def fitted_pca(points: np.ndarray, components: int = _COMPONENTS) -> PCA:
    """With as many of the `components` as `points` [n,F] have."""
    with np.errstate(invalid="ignore"):  # if all points are the same
        return PCA(min(components, *points.shape), random_state=0).fit(points)


def directions(points: np.ndarray) -> np.ndarray:
    """`points` [n,F] on their leading components, at length 1, so that distance follows cosine."""
    return normalize(fitted_pca(points).transform(points))


def discounting(changes: np.ndarray) -> np.ndarray:
    """[F,F]: shrinks each direction by its spread in `changes` [n,F], which should not count."""
    variances, axes = np.linalg.eigh(changes.T @ changes)
    return axes / np.sqrt(variances / (variances.mean() + 1e-12) + _LEAST_VARIANCE)
