"""Scores found boxes against true ones. Both are tables with "file", x, y, width and height.

A true box that is a "crowd" marks many objects that nobody has told apart. As in COCO's scoring, it
need not be found, and what is found inside it is neither right nor wrong.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pycocotools import mask
from scipy.optimize import linear_sum_assignment

from tf_caps.data.scenes.pictures import BOX
from tf_caps.evaluation.clustering import match_clusters

# A box is found by one that shares this much of their union.
_OVERLAP = 0.5


def matched(found: pd.DataFrame, true: pd.DataFrame) -> pd.DataFrame:
    """The "row" of `found`, "cluster" and "class" of each pair of boxes. No box is in two pairs."""
    pairs, by_file = [], dict(list(true[~true["crowd"]].groupby("file")))
    for file, ours in found[found["file"].isin(by_file)].groupby("file"):
        overlaps = _overlaps(ours, by_file[file])
        worth = np.where(overlaps >= _OVERLAP, 1 + overlaps / overlaps.size, 0)
        for row, column in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
            if worth[row, column]:
                cluster, name = ours["cluster"].iloc[row], by_file[file]["class"].iloc[column]
                pairs.append((ours.index[row], cluster, name))
    return pd.DataFrame(pairs, columns=["row", "cluster", "class"])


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
    found, true = found.reset_index(drop=True), true[true["file"].isin(files)]
    pairs, crowds, true = matched(found, true), true[true["crowd"]], true[~true["crowd"]]
    for file, own in crowds.groupby("file"):
        spare = found[(found["file"] == file) & ~found.index.isin(pairs["row"])]
        if len(spare):
            found = found.drop(spare.index[_overlaps(spare, own).max(1) >= _OVERLAP])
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


def _overlaps(found: pd.DataFrame, true: pd.DataFrame) -> np.ndarray:
    """[found,true]: the share of the union of two boxes that both cover, or of ours for a crowd."""
    boxes = (np.ascontiguousarray(each[BOX], float) for each in (found, true))
    return mask.iou(*boxes, true["crowd"].to_numpy("uint8"))
