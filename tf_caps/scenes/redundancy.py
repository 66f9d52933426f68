"""Finds capsules that should not explain scenes: they draw a jumble."""

import numpy as np

# A jumble's views differ from their mean by this many times more than is usual.
_JUMBLED = 2.2
# A kind with more of the views is a real one among scraps, and would be lost for good.
_LARGEST_JUMBLE = 0.2


def variety(views: np.ndarray, kinds: np.ndarray) -> float:
    """The usual squared distance of `views` [n,H,W] from the mean of their kind, over its own."""
    kinds = np.unique(kinds, return_inverse=True)[1]
    return float(np.median(_spreads(views, kinds)[kinds]))


def unwanted_kinds(views: np.ndarray, kinds: np.ndarray) -> list[int]:
    """For `views` [n,H,W] of `kinds` [n]."""
    present, kinds, sizes = np.unique(kinds, return_inverse=True, return_counts=True)
    spreads = _spreads(views, kinds)
    is_jumble = spreads > _JUMBLED * np.median(spreads[kinds]) + 0.02
    return present[is_jumble & (sizes <= _LARGEST_JUMBLE * len(views))].tolist()


def _spreads(views: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """How far each kind's views lie from their mean, as a share of its squared length."""
    means = np.array([views[kinds == kind].mean(0) for kind in range(kinds.max() + 1)])
    errors = np.bincount(kinds, np.sum((views - means[kinds]) ** 2, (1, 2)))
    return errors / np.bincount(kinds) / (np.sum(means**2, (1, 2)) + 1e-6)
