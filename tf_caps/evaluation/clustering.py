"""How well features separate classes. Everything is fitted on one set and applied to another."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score, pairwise_distances_argmin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


class Labelled(NamedTuple):
    """Features [n,F] or clusters [n], and their labels [n]."""

    values: np.ndarray
    labels: np.ndarray


def contingency(clusters: np.ndarray, labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Counts, with a row for each cluster and a column for each label."""
    table = np.zeros(shape, np.int64)
    np.add.at(table, (clusters, labels), 1)
    return table


def match_clusters(table: np.ndarray) -> np.ndarray:
    """The label of each row of a `contingency` table, one to one. A spare cluster gets -1."""
    matched = np.full(len(table), -1)
    clusters, labels = linear_sum_assignment(table, maximize=True)
    matched[clusters] = labels
    return matched


def matched_accuracy(train: Labelled, held_out: Labelled) -> float:
    """The accuracy of clusters once each is matched to its own label on `train`. -1 is wrong."""
    guesses = np.append(match_clusters(_table(train, held_out)), -1)
    return float(np.mean(guesses[held_out.values] == held_out.labels))


def lin_match(centers: np.ndarray, train: Labelled, held_out: Labelled) -> float:
    """The `matched_accuracy` of features that each go to the nearest of `centers`."""
    return matched_accuracy(
        *(Labelled(pairwise_distances_argmin(x, centers), y) for x, y in (train, held_out))
    )


def majority_match(train: Labelled, held_out: Labelled) -> float:
    """The accuracy of naming each cluster by its commonest label on `train`. -1 is wrong."""
    table = _table(train, held_out)
    guesses = np.append(np.where(table.any(1), table.argmax(1), -1), -1)
    return float(np.mean(guesses[held_out.values] == held_out.labels))


def _table(train: Labelled, held_out: Labelled) -> np.ndarray:
    """The `contingency` of `train`, with a row for each cluster of either set but -1."""
    count = max(train.values.max(), held_out.values.max()) + 1
    return contingency(*train, (count + 1, train.labels.max() + 1))[:-1]


def label_scores(train: Labelled, held_out: Labelled) -> dict[str, float]:
    """How well clusters agree with labels, in three ways."""
    return {
        "lin_match": matched_accuracy(train, held_out),
        "majority_match": majority_match(train, held_out),
        "nmi": float(normalized_mutual_info_score(held_out.labels, held_out.values)),
    }


def lin_pred(train: Labelled, held_out: Labelled) -> float:
    """The accuracy of a softmax classifier of the features."""
    if len(np.unique(train.labels)) == 1:
        return float(np.mean(held_out.labels == train.labels[0]))
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return float(classifier.fit(*train).score(*held_out))


def effective_clusters(sizes: np.ndarray) -> float:
    """The number of equal clusters that would have the same entropy as `sizes`."""
    shares = sizes[sizes > 0] / sizes.sum()
    return float(np.exp(-np.sum(shares * np.log(shares))))
