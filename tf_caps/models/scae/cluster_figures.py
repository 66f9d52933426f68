"""Pictures of the clusters that the object capsules find."""

from collections.abc import Sequence

import numpy as np
from sklearn.manifold import TSNE

from tf_caps.data import Split
from tf_caps.models.scae.part_figures import COLUMNS
from tf_caps.report import Picture, drawing, framed

_MOST_ROWS = 30
_MAP_POINTS = 1000


def typical_images(
    images: Split, codes: np.ndarray, clusters: np.ndarray, names: Sequence[str]
) -> Picture:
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
                members[np.argsort(distances)[:COLUMNS]]
            )
    caption = (
        "The held-out images nearest to the middle of each cluster. A row should show one kind "
        "of thing, and no two rows the same."
    )
    figure = framed.chosen_rows(images, rows)
    return Picture("clusters", "Typical images of each cluster", caption, figure)


def presence_map(presence: np.ndarray, groups: np.ndarray, names: Sequence[str]) -> Picture:
    """A t-SNE of `presence` [n,K], coloured by `groups` [n], which index `names`."""
    presence, groups = presence[:_MAP_POINTS], groups[:_MAP_POINTS]
    points = np.zeros((len(presence), 2))
    if len(presence) > 3 and np.ptp(presence, axis=0).any():
        perplexity = min(30, (len(presence) - 1) / 3)
        tsne = TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=0)
        points = tsne.fit_transform(presence)
    figure, axes = drawing.single_axes(6.5, 5)
    x, y = points.T
    dots = [
        axes.scatter(x[groups == group], y[groups == group], s=9, color=color, linewidths=0)
        for group, color in enumerate(drawing.palette(len(names)))
    ]
    if len(names) <= _MOST_ROWS:
        labels = [drawing.plain(name) for name in names]
        figure.legend(dots, labels, loc="outside right upper", markerscale=2.5, frameon=False)
    axes.set_axis_off()
    caption = (
        "A t-SNE of the object capsules' presences, with a dot for each image. Look for islands "
        "of one colour. The distances between islands mean little."
    )
    return Picture("presences", "Map of the presences", caption, figure)
