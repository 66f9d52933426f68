"""Scores found boxes against true ones. Both are tables with "file", x, y, width and height."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from tf_caps.data.scenes.pictures import BOX
from tf_caps.evaluation.clustering import match_clusters

# A box is found by one that shares this much of their union.
_OVERLAP = 0.5


def matched(found: pd.DataFrame, true: pd.DataFrame) -> pd.DataFrame:
    """The "cluster" and the "class" of each pair of boxes. No box is in two pairs."""
    pairs, by_file = [], dict(list(true.groupby("file")))
    for file, ours in found[found["file"].isin(by_file)].groupby("file"):
        overlaps = _overlaps(ours[BOX].to_numpy(float), by_file[file][BOX].to_numpy(float))
        worth = np.where(overlaps >= _OVERLAP, 1 + overlaps / overlaps.size, 0)
        for row, column in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
            if worth[row, column]:
                pairs.append((ours["cluster"].iloc[row], by_file[file]["class"].iloc[column]))
    return pd.DataFrame(pairs, columns=["cluster", "class"])


def cluster_classes(pairs: pd.DataFrame, clusters: int) -> dict[int, str]:
    """One to one; or, if there are more `clusters` than classes, each one's commonest class."""
    if pairs.empty:
        return {}
    table = pd.crosstab(pairs["cluster"], pairs["class"])
    counts = table.to_numpy()
    columns = counts.argmax(1) if clusters > table.shape[1] else match_clusters(counts)
    return {row: table.columns[n] for row, n in zip(table.index, columns, strict=True) if n >= 0}


def box_scores(
    found: pd.DataFrame, true: pd.DataFrame, files: Sequence[str], classes: dict[int, str]
) -> dict[str, float]:
    """On the pictures `files`. One with no true box holds no object."""
    true = true[true["file"].isin(files)]
    pairs = matched(found, true)
    ours, theirs = (
        each["file"].value_counts().reindex(files, fill_value=0) for each in (found, true)
    )
    right = np.sum(pairs["cluster"].map(classes) == pairs["class"])
    return {
        "count_accuracy": float(np.mean(ours == theirs)),
        "box_recall": len(pairs) / max(len(true), 1),
        "box_precision": len(pairs) / max(len(found), 1),
        "box_and_kind_f1": float(2 * right / max(len(found) + len(true), 1)),
    }


def _overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first = first[:, None]
    ends = np.minimum(first[..., :2] + first[..., 2:], second[:, :2] + second[:, 2:])
    common = np.maximum(ends - np.maximum(first[..., :2], second[:, :2]), 0).prod(2)
    return common / (first[..., 2:].prod(2) + second[:, 2:].prod(1) - common + 1e-9)
