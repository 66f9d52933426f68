"""Plain ways to find the objects of a scene, which start from the same ink as `gcae` does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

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


def _inks(config: GcaeConfig, scenes: Scenes) -> Iterator[tuple[str, np.ndarray]]:
    for name, pixels in zip(scenes.names, scenes, strict=True):
        page = Page.survey(pixels, config.ink)
        yield name, page.ink(config.cell, config.shape[2])


def _box(box: tuple[slice, ...], cell: float) -> np.ndarray:
    rows, columns = box
    sizes = columns.stop - columns.start, rows.stop - rows.start
    return cell * np.array([columns.start, rows.start, *sizes])
