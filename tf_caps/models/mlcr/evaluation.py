"""Scores of predicted labels. Unknown labels count nowhere."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, average_precision_score, f1_score

from tf_caps.models.family import Metrics
from tf_caps.models.inference import Arrays

logger = logging.getLogger(__name__)


def label_scores(predicted: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    """`f1` and `accuracy` of booleans `predicted` [n,C], a row a label. NaN if it is never known.

    F1 is 0 for a label that is never found, even if it is never present.
    """
    table = pd.DataFrame(np.nan, range(labels.shape[1]), ["f1", "accuracy"])
    for label in np.flatnonzero((labels >= 0).any(0)):
        is_known = labels[:, label] >= 0
        pair = labels[is_known, label] == 1, predicted[is_known, label]
        table.loc[label] = f1_score(*pair, zero_division=0), accuracy_score(*pair)
    return table


def scores(
    found: Arrays, labels: np.ndarray, names: Sequence[str], threshold: float | np.ndarray
) -> Metrics:
    """Means over the labels, then each label's F1. `found` is the model's output."""
    is_known, is_present = labels >= 0, labels == 1
    if never := [name for name, seen in zip(names, is_present.any(0), strict=True) if not seen]:
        logger.warning("Never present in this split, so F1 is 0 or left out: %s.", ", ".join(never))

    probabilities = found["probabilities"]
    table = label_scores(probabilities > threshold, labels)
    metrics = table.mean().to_dict()
    for name, answer in (("always_absent_", False), ("always_present_", True)):
        trivial = label_scores(np.full(labels.shape, answer), labels)
        metrics |= trivial.mean().add_prefix(name).to_dict()
    precisions = [
        average_precision_score(present[known], chances[known]) if present.any() else 0.0
        for present, known, chances in zip(is_present.T, is_known.T, probabilities.T, strict=True)
        if known.any()
    ]
    metrics["average_precision"] = float(np.mean(precisions))

    views = found["view_probabilities"].swapaxes(0, 1) > threshold
    if len(views) == 2:
        for number, view in enumerate(views, start=1):
            metrics |= label_scores(view, labels).mean().add_prefix(f"view_{number}_").to_dict()
        metrics["view_agreement"] = float(np.mean((views[0] == views[1])[is_known]))
    metrics |= pd.Series(threshold, names, float).add_prefix("threshold_").to_dict()
    return metrics | table["f1"].set_axis(names).dropna().add_prefix("f1_").to_dict()
