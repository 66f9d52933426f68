"""Shows how clusters and classes overlap."""

from collections.abc import Sequence

import numpy as np

from tf_caps.evaluation.clustering import contingency, match_clusters
from tf_caps.report import drawing
from tf_caps.report.content import Picture

_MOST_ROWS = 30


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
