"""The scores of a run on scenes. Boxes and transcriptions are read here, and never in training."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from tf_caps.clustering.novelty import usual
from tf_caps.data.scenes.pictures import BOX, Scenes, SceneSet
from tf_caps.evaluation import boxes, clustering, reading
from tf_caps.models.family import Metrics
from tf_caps.models.gcae.found import FoundObject
from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder
from tf_caps.scenes.finding import UnsuitedPicture

logger = logging.getLogger(__name__)

#: Gives a row for each object in reading order, with "file", "cluster" and the box, and the
#: pictures that it got through.
Finder = Callable[[Scenes], tuple[pd.DataFrame, list[str]]]

# Clusters get their classes and letters from training pictures, until so many objects are seen.
_NAMED_FROM = 3000
_FAMILIAR_FROM = 500


def explained(
    model: GenerativeCapsuleAutoencoder, scenes: Scenes, enough: float = np.inf
) -> Iterator[tuple[str, np.ndarray, list[FoundObject]]]:
    """Each picture with its name and its objects, until there have been `enough` of those."""
    for name, pixels in zip(scenes.names, scenes, strict=True):
        try:
            (objects,) = model.explain([pixels])
        except UnsuitedPicture as error:
            logger.warning("Counting no object in %s, which %s", name, error.reason)
            objects = []
        yield name, pixels, objects
        if (enough := enough - len(objects)) <= 0:
            return


def fit_novelty(model: GenerativeCapsuleAutoencoder, train: Scenes) -> None:
    found = explained(model, _shuffled(train), _FAMILIAR_FROM)
    if novelty := [each.novelty for *_, objects in found for each in objects]:
        model.usual_misfit.assign(model.usual_misfit.numpy() * usual(novelty))


def found_table(
    model: GenerativeCapsuleAutoencoder, scenes: Scenes, enough: float = np.inf
) -> tuple[pd.DataFrame, list[str]]:
    """What a `Finder` gives, with the squared "error" of each drawing."""
    rows, names = [], []
    for name, _, objects in explained(model, scenes, enough):
        names.append(name)
        rows += [(name, o.kind, *o.box, np.mean((o.drawing - o.view) ** 2)) for o in objects]
    return pd.DataFrame(rows, columns=["file", "cluster", *BOX, "error"]), names


def scores(model: GenerativeCapsuleAutoencoder, data: SceneSet, split: str) -> Metrics:
    count, held_out = model.config.num_clusters, found_table(model, data.split(split))
    sizes = np.bincount(held_out[0]["cluster"].to_numpy(int), minlength=count)
    return {
        **annotation_scores(data, held_out, partial(found_table, model, enough=_NAMED_FROM), count),
        "objects": int(sizes.sum()),
        "reconstruction_mse": float(held_out[0]["error"].mean()),
        "cluster_sizes": sizes.tolist(),
        "effective_clusters": clustering.effective_clusters(sizes),
    }


def annotation_scores(
    data: SceneSet, held_out: tuple[pd.DataFrame, list[str]], find: Finder, clusters: int
) -> dict[str, float]:
    """Of what was found in `held_out` pictures, against whatever is known of them."""
    if data.boxes is None and not data.texts:
        return {}
    measured: dict[str, float] = {}
    known = find(_shuffled(data.train))
    if data.boxes is not None:
        classes = boxes.cluster_classes(boxes.matched(known[0], data.boxes), clusters)
        measured |= boxes.box_scores(held_out[0], data.boxes, held_out[1], classes)
    if lines := _lines(data, *held_out):
        measured["character_error_rate"] = reading.cluster_error_rate(_lines(data, *known), lines)
    return measured


def _lines(data: SceneSet, found: pd.DataFrame, names: list[str]) -> list[reading.Line]:
    by_file = found.groupby("file")["cluster"].agg(list)
    return [(by_file.get(name, []), data.texts[name]) for name in names if name in data.texts]


def _shuffled(scenes: Scenes) -> Scenes:
    return scenes.subset(np.random.default_rng(0).permutation(len(scenes)))
