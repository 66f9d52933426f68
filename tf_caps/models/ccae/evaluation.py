"""How well capsules group points."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from tf_caps.data.constellations import PointSets
from tf_caps.models.ccae.inference import Arrays
from tf_caps.models.family import Metrics


def correct_points(capsule: np.ndarray, sets: PointSets) -> np.ndarray:
    """Marks [n,P] the present points whose `capsule` [n,P] is matched to their object.

    Capsules and objects are matched one to one in each set, so that most points agree.
    """
    assert sets.labels is not None
    correct = np.zeros(capsule.shape, bool)
    for row in np.flatnonzero(sets.presence.any(1)):
        is_present = sets.presence[row] > 0
        found = capsule[row, is_present]
        objects = np.unique(sets.labels[row, is_present], return_inverse=True)[1]
        table = np.zeros((found.max() + 1, objects.max() + 1))
        np.add.at(table, (found, objects), 1)
        is_matched = np.zeros(table.shape, bool)
        is_matched[linear_sum_assignment(table, maximize=True)] = True
        correct[row, is_present] = is_matched[found, objects]
    return correct


def scores(outputs: Arrays, sets: PointSets) -> Metrics:
    """Accuracies need labels. Sets without a point count for nothing."""
    counts = sets.presence.sum(1, dtype=np.int64)
    unlabelled: Metrics = {"point_score": float(outputs["score"].sum() / counts.sum())}
    if sets.labels is None:
        return unlabelled
    correct = correct_points(outputs["capsule"], sets).sum(1)
    ungrouped = correct_points(np.zeros_like(outputs["capsule"]), sets)
    return {
        "point_accuracy": float(correct.sum() / counts.sum()),
        "scene_accuracy": float(np.mean((correct == counts)[counts > 0])),
        "one_capsule_accuracy": float(ungrouped.sum() / counts.sum()),
        **unlabelled,
    }
