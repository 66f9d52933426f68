"""Principal components, on which distances are cheaper and less noisy."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

_COMPONENTS = 50


def fitted_pca(points: np.ndarray, components: int = _COMPONENTS) -> PCA:
    """With as many of the `components` as `points` [n,F] have."""
    with np.errstate(invalid="ignore"):  # if all points are the same
        return PCA(min(components, *points.shape), random_state=0).fit(points)


def directions(points: np.ndarray) -> np.ndarray:
    """`points` [n,F] on their leading components, at length 1, so that distance follows cosine."""
    return normalize(fitted_pca(points).transform(points))
