"""Shows how clusters and classes overlap."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tf_caps.data import Split
from tf_caps.evaluation.clustering import contingency, match_clusters
from tf_caps.report import drawing
from tf_caps.report.content import Picture, Tiles, Verdict, graded
from tf_caps.report.framed import chosen_rows

_MOST_ROWS = 30
_TYPICAL = 12

CLUSTER_MEANINGS = {
    "lin_match": "Accuracy once each class is matched to one cluster. Spare clusters are wrong.",
    "majority_match": (
        "Accuracy once each cluster is named after its commonest class. With more clusters than "
        "classes this is the fair score, since several clusters may then share a name."
    ),
    "nmi": "Normalised mutual information of clusters and classes; 1 is perfect.",
    "effective_clusters": "How many clusters are in real use.",
}


def typical_images(
    images: Split, codes: np.ndarray, clusters: np.ndarray, names: Sequence[str]
) -> Tiles:
    """A row for each of the largest `clusters` [n], nearest to the mean of its `codes` [n,F] first.

    Presences would not do as codes: nearly all are one-hot, so their mean is near doubtful images.
    """
    sizes = np.bincount(clusters)
    rows = {}
    for cluster in np.sort(np.argsort(-sizes)[:_MOST_ROWS]):
        members = np.flatnonzero(clusters == cluster)
        if len(members):
            distances = np.linalg.norm(codes[members] - codes[members].mean(0), axis=1)
            rows[f"{cluster}: {names[cluster]}" if names[cluster] else f"cluster {cluster}"] = (
                members[np.argsort(distances)[:_TYPICAL]]
            )
    caption = (
        "The images nearest to the middle of each cluster. A row should show one kind "
        "of thing, and no two rows the same."
    )
    return Tiles("clusters", "Typical images of each cluster", caption, chosen_rows(images, rows))


def confusion(
    clusters: np.ndarray, labels: np.ndarray, count: int, names: Sequence[str]
) -> Picture:
    """How `count` clusters share out the classes `names`."""
    table = contingency(clusters, labels, (count, len(names)))
    # Sorted for the eye only. A spare cluster, marked -1, goes last.
    order = np.argsort(match_clusters(table) % (len(names) + 1), kind="stable")
    table = table[order]
    figure, axes = drawing.single_axes(6, 5.5)
    axes.imshow(table, cmap="Blues", aspect="auto")
    axes.set(xlabel="true class", ylabel="cluster")
    if max(table.shape) <= _MOST_ROWS:
        slant = 90 if max(map(len, names)) > 3 else 0
        axes.set_xticks(range(len(names)), map(drawing.plain, names), rotation=slant)
        axes.set_yticks(range(count), order)
        for row, column in np.argwhere(table):
            color = "white" if table[row, column] > table.max() / 2 else "black"
            axes.text(column, row, table[row, column], ha="center", va="center", c=color, size=8)
    caption = (
        "How many held-out images of each class fell in each cluster. A dark diagonal is right; "
        "two dark cells in a row are classes that were merged."
    )
    return Picture("confusion", "Clusters against classes", caption, figure)


def verdict(metrics: Mapping[str, Any], labels: np.ndarray | None, advice: str) -> Verdict:
    """Of the clusters of held-out images with these `labels`. `advice` is for a poor result."""
    sizes, used = metrics["cluster_sizes"], metrics["effective_clusters"]
    naming = "Name the clusters with `name`, then sort your files with `predict --folders`."
    if labels is not None and "majority_match" in metrics:
        score, chance = metrics["majority_match"], np.bincount(labels).max() / len(labels)
        evidence = (
            f"With each cluster named after its commonest class, {score:.0%} of the held-out "
            f"images get the right name, where a constant answer gets {chance:.0%}."
        )
        return graded(score, chance, chance + 0.75 * (1 - chance), evidence, naming, advice)
    if not used > min(len(sizes), sum(sizes)) / 2:
        return Verdict(
            "failed", f"The images fill only {used:.1f} of {len(sizes)} clusters.", advice
        )
    return Verdict(
        "unchecked",
        "There are no labels to score against, so look at the pictures of each cluster below: "
        "each row should show one kind of thing, and not just one colour.",
        f"If they do: {naming} If not: {advice}",
    )


def count_evidence(evidence: Sequence[float]) -> list[Picture]:
    """For 2, 3, ... clusters. There is no picture if the user gave the number."""
    if not evidence:
        return []
    figure, axes = drawing.single_axes(7, 2.6)
    colors = np.where(np.arange(len(evidence)) == np.argmax(evidence), "#2b8a3e", "#9db9dd")
    axes.bar(np.arange(len(evidence)) + 2, evidence, color=colors.tolist())
    axes.set(xlabel="number of clusters", ylabel="how cleanly they part")
    axes.locator_params(axis="x", integer=True)
    caption = (
        "num_clusters=auto cut the training images into each number of clusters, with no labels, "
        "and took the number that parts them most cleanly. If other bars are nearly as high, "
        "those numbers are as good. A peak at the far right means that there may be more kinds."
    )
    return [Picture("cluster_count", "How the number of clusters was chosen", caption, figure)]
