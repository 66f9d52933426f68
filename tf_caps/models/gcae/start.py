"""Gives the capsules their kinds: homes for the parts that draw a kind's mean, and its share."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_caps.clustering.kmeans import fitted_kmeans
from tf_caps.data import Split
from tf_caps.models.gcae.capsules import DrawingCapsules
from tf_caps.models.inference import sample

# A part reaches this many deviations of its ink to each side.
_EXTENT = 2.8
_MEAN_OF = 500


def place_homes(capsules: DrawingCapsules, views: Split, kinds: np.ndarray) -> None:
    """Lays each capsule's parts on the mean of the `views` of its kind."""
    homes = capsules.homes.numpy()
    for kind in np.unique(kinds):
        members = sample(views.subset(np.flatnonzero(kinds == kind)), _MEAN_OF)
        mean = members.read(np.arange(len(members))).mean(0)
        homes[kind, :, :6] = homes_on(mean, homes.shape[1])
    capsules.homes.assign(homes)


def set_shares(capsules: DrawingCapsules, kinds: np.ndarray) -> None:
    sizes = np.bincount(kinds, minlength=capsules.homes.shape[0]) + 1
    capsules.log_shares.assign(np.log(sizes / sizes.sum()))


def by_nearest(known: np.ndarray, kinds: np.ndarray) -> Callable[[tf.Tensor], tf.Tensor]:
    """Gives views [B,H,W,C] the `kinds` [n] of those that are nearest among the `known`."""
    rows = known.reshape(len(known), -1)

    def kinds_of(views: tf.Tensor) -> tf.Tensor:
        nearness = tf.reshape(views, [-1, rows.shape[1]]) @ rows.T - np.sum(rows**2, 1) / 2
        return tf.gather(kinds.astype("int32"), tf.argmax(nearness, 1))

    return kinds_of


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
