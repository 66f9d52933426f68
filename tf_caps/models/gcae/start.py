"""Where a training starts: homes for the parts that draw a kind's mean."""

import numpy as np

from tf_caps.clustering.kmeans import fitted_kmeans

# A part reaches this many deviations of its ink to each side.
_EXTENT = 2.8


def homes_on(mean: np.ndarray, parts: int) -> np.ndarray:
    """[parts,6]: ellipses that share out the ink of a `mean` view [H,W,C], as for `affine`."""
    ink = (mean.max(-1).ravel() / (mean.max() + 1e-6)) ** 3 + 1e-9
    x, y = np.meshgrid(*(np.linspace(-1, 1, side) for side in mean.shape[1::-1]))
    points = np.column_stack([x.ravel(), y.ravel()])
    kmeans, homes = fitted_kmeans(points, parts, restarts=1, weights=ink), []
    for part in np.unique(kmeans.labels_):
        own = kmeans.labels_ == part
        spread = np.cov(points[own].T, aweights=ink[own], bias=True) + 1e-3 * np.eye(2)
        variances, axes = np.linalg.eigh(spread)
        scales, angle = np.log(_EXTENT * np.sqrt(variances[::-1])), np.arctan2(*axes[::-1, 1])
        homes.append([*scales, angle, 0, *kmeans.cluster_centers_[part]])
    return np.resize(homes, (parts, 6))
