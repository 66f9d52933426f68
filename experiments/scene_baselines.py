"""Plain ways to find the objects of a scene, which start from the same ink as `gcae` does."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.segmentation import watershed

from tf_caps.clustering.kmeans import fitted_kmeans
from tf_caps.data.scenes.pictures import BOX, Scenes
from tf_caps.models.gcae import GcaeConfig
from tf_caps.scenes import blobs
from tf_caps.scenes.page import Page

_COLUMNS = ["file", "cluster", *BOX]


class BlobsAndKMeans:
    """Each connected blob is an object, and k-means sorts their blurred pixels."""

    def __init__(self, config: GcaeConfig, train: Scenes) -> None:
        self.config = config
        pixels = [row[1] for row in self._blobs(train.spread(1000))]
        self.kmeans = fitted_kmeans(np.array(pixels), config.num_clusters, restarts=3)

    def __call__(self, scenes: Scenes) -> tuple[pd.DataFrame, list[str]]:
        found = pd.DataFrame(self._blobs(scenes), columns=_COLUMNS)
        found["cluster"] = self.kmeans.predict(np.stack(found["cluster"]))
        return found.iloc[np.argsort(found["x"] + found["width"] / 2)], list(scenes.names)

    def _blobs(self, scenes: Scenes) -> Iterator[tuple[Any, ...]]:
        for name, ink in _inks(self.config, scenes):
            labels, boxes = blobs.labelled(ink)
            for number, box in enumerate(boxes, 1):
                if (own := labels[box] == number).sum() > 4:
                    view = blobs.centred(ink[box] * own[..., None], self.config.shape[:2])
                    blurred = ndimage.gaussian_filter(view, (0.8, 0.8, 0))
                    yield name, blurred.ravel(), *_box(box, self.config.cell)


def by_watershed(config: GcaeConfig, scenes: Scenes, counts: Mapping[str, int]) -> pd.DataFrame:
    """Floods each picture from as many of the deepest points of its ink as `counts` allows."""
    rows = []
    for name, ink in _inks(config, scenes):
        inked = ink.max(2) > 0.3
        holes, _ = ndimage.label(~inked)
        inked |= (
            np.bincount(holes.ravel())[holes] < 0.1 * config.shape[0] ** 2
        )  # a cell's pale middle
        depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(np.pad(inked, 1)), 1)[
            1:-1, 1:-1
        ]
        peaks = peak_local_max(depth, 4, exclude_border=False)
        markers = np.zeros(depth.shape, int)
        markers[tuple(peaks.T)] = 1 + np.arange(len(peaks))
        boxes = ndimage.find_objects(watershed(-depth, markers, mask=inked))
        rows += [(name, 0, *_box(box, config.cell)) for box in boxes[: counts.get(name, 0)] if box]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _inks(config: GcaeConfig, scenes: Scenes) -> Iterator[tuple[str, np.ndarray]]:
    for name, pixels in zip(scenes.names, scenes, strict=True):
        page = Page.survey(pixels, config.ink)
        yield name, page.ink(config.cell, config.shape[2])


def _box(box: tuple[slice, ...], cell: float) -> np.ndarray:
    rows, columns = box
    sizes = columns.stop - columns.start, rows.stop - rows.start
    return cell * np.array([columns.start, rows.start, *sizes])
