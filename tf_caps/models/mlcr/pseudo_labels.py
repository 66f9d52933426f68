"""The labels that one view passes to the other in co-training: int8 [n,C], -1 where unsure."""

import numpy as np
from numpy.typing import ArrayLike

from tf_caps.data.tables.labels import UNKNOWN
from tf_caps.layers.labels.label_graph import conditional_presence

_FEWEST_FACES = 50


def label_shares(labels: np.ndarray) -> np.ndarray:
    """[C]: how often each is present where it is known, or a half if it never is."""
    return _mean(labels == 1, labels >= 0, 0, 0.5)


def confident_labels(probabilities: np.ndarray, confidence: float) -> np.ndarray:
    """Plain co-training: whatever is more certain than `confidence`."""
    return _decided(probabilities > confidence, probabilities < 1 - confidence)


def by_share(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Class-aware (Xie et al., 2023): each label is as common as it is among `labels` [m,C]."""
    return (probabilities > thresholds_by_share(probabilities, label_shares(labels))).astype(
        np.int8
    )


def thresholds_by_share(
    probabilities: np.ndarray, shares: np.ndarray, surplus: ArrayLike = 0.0
) -> np.ndarray:
    """[C], above which lie these `shares` [C] of the faces, plus a `surplus` if they are small."""
    wanted = np.minimum(shares * (1 + np.multiply(surplus, 1 - shares)), 1)
    return np.array(
        [np.quantile(own, 1 - share) for own, share in zip(probabilities.T, wanted, strict=True)]
    )


def decision_thresholds(
    probabilities: np.ndarray, shares: np.ndarray, skill: ArrayLike | None = None
) -> np.ndarray:
    """[C]. F1 is highest if a rare label is given more often than it occurs, and the more so
    the lower the model's `skill` [C] at it, if that is known.

    A sure answer is never overruled to make up a share, and a few faces cannot tell one.
    """
    if len(probabilities) < _FEWEST_FACES:
        return np.full(len(shares), 0.5)
    lowest = np.minimum(shares, 0.3)
    surplus = 0.2 if skill is None else 0.7 * (1 - np.asarray(skill)) ** 2
    return thresholds_by_share(probabilities, shares, surplus).clip(lowest + 1e-3, 0.9)


def reliable_labels(
    probabilities: np.ndarray,
    on_labelled: np.ndarray,
    labels: np.ndarray,
    blend: float,
    share: float,
) -> np.ndarray:
    """Multi-label co-training (Xing et al., 2018). The formulas are inferred from its outline.

    Args:
        probabilities: a view's, on the unlabelled faces.
        on_labelled: the same view's [m,C] on the faces with `labels` [m,C].
        blend: the weight of what the other labels suggest by their co-occurrence.
        share: of the faces, the most reliable first, that are passed on.
    """
    cooccurrence = np.nan_to_num(conditional_presence(labels, 1))

    def adjusted(p: np.ndarray) -> np.ndarray:
        suggested = p @ cooccurrence.T / np.maximum(p.sum(1, keepdims=True), 1e-12)
        return (1 - blend) * p + blend * suggested

    found, seen = adjusted(probabilities), adjusted(on_labelled)
    is_present = found > 0.5
    reliability = _mean(found, is_present, 1, 0.5) - _mean(found, ~is_present, 1, 0.5)
    # A value must be as clear as the mean labelled one of its kind, if there is any.
    upper, lower = _mean(seen, labels == 1, 0, np.inf), _mean(seen, labels == 0, 0, -np.inf)
    passed = _decided(is_present & (found >= upper), ~is_present & (found <= lower))
    passed[np.argsort(-reliability, kind="stable")[round(share * len(found)) :]] = UNKNOWN
    return passed


def _decided(present: np.ndarray, absent: np.ndarray) -> np.ndarray:
    return np.select([present, absent], [1, 0], UNKNOWN).astype(np.int8)


def _mean(values: np.ndarray, where: np.ndarray, axis: int, if_none: float) -> np.ndarray:
    counts = where.sum(axis)
    return np.where(counts, values.sum(axis, where=where) / np.maximum(counts, 1), if_none)
