"""What `predict` writes: a row for each object, or COCO JSON, and overlays."""

import collections
import itertools
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tf_caps.clustering.novelty import MANY
from tf_caps.data.images.loading import read_pictures
from tf_caps.errors import UsageError
from tf_caps.models.family import PredictRequest
from tf_caps.models.gcae import marking
from tf_caps.models.gcae.found import FoundObject
from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder
from tf_caps.scenes.finding import UnsuitedPicture

logger = logging.getLogger(__name__)

Explained = tuple[str, np.ndarray, list[FoundObject]]

_COLUMNS = ["file", "object", "cluster", "name", "confidence", "novelty"]
_COLUMNS += ["x", "y", "width", "height", "angle"]
_ROWS_AT_ONCE = 256


def predict(model: GenerativeCapsuleAutoencoder, request: PredictRequest) -> Iterator[pd.DataFrame]:
    found = (
        (file, number, each)
        for file, _, objects in _explained(model, request)
        for number, each in enumerate(objects or [None])
    )
    while piece := list(itertools.islice(found, _ROWS_AT_ONCE)):
        table = pd.DataFrame(list(itertools.starmap(_row, piece)), columns=_COLUMNS).round(4)
        if request.embeds:
            table["embedding"] = list(model.embed_objects([each for *_, each in piece]))
        yield table.astype({"object": "Int64", "cluster": "Int64"})


def coco(model: GenerativeCapsuleAutoencoder, request: PredictRequest) -> dict[str, Any]:
    return marking.coco(_explained(model, request), model.names())


def _suited(model: GenerativeCapsuleAutoencoder, request: PredictRequest) -> Iterator[Explained]:
    """Leaves out, with a warning, what cannot be explained; unless that is everything."""
    waiting: collections.deque[tuple[str, np.ndarray]] = collections.deque()

    def pictures() -> Iterator[np.ndarray]:
        for file, pixels in read_pictures(request.parts, request.skip_unreadable):
            waiting.append((file, pixels))
            yield 255 - pixels if request.invert else pixels

    remaining, refusals, count = pictures(), [], 0
    while True:
        try:
            for objects in model.explain_each(remaining, **request.settings):
                count += 1
                yield *waiting.popleft(), objects
            break
        except UnsuitedPicture as error:
            refusals.append(f"{waiting.pop()[0]} {error.reason}")
    if not count:
        raise UsageError(refusals[0] + " No other input could be explained." * (len(refusals) > 1))
    for refusal in refusals:
        logger.warning("Left out: %s", refusal)


def _explained(model: GenerativeCapsuleAutoencoder, request: PredictRequest) -> Iterator[Explained]:
    blank, novel, total = [], [], 0
    for file, pixels, objects in _suited(model, request):
        blank += [file] * (not objects)
        novel += [file for each in objects if each.novelty > 1]
        total += len(objects)
        if request.overlay:
            picture = marking.overlay(pixels, objects, model.config.num_clusters)
            request.overlay(file, picture)
        yield file, pixels, objects
    if blank:
        logger.warning(
            "No object was found in %s picture(s), such as %s. If that is wrong, look for faint "
            "ink or a wrong exposure.",
            *(f"{len(blank):,}", blank[0]),
        )
    if novel and len(novel) >= MANY * total:
        logger.warning(
            "%s of %s objects, such as one in %s, are drawn badly by every capsule (novelty above "
            "1), so their cluster is a guess. They may be damaged, of a kind or size that the "
            "model never saw, or several that lie too close to be parted.",
            *(f"{len(novel):,}", f"{total:,}", novel[0]),
        )


def _row(file: str, number: int, each: FoundObject | None) -> tuple[Any, ...]:
    if each is None:
        return file, None, None, "", *[np.nan] * 7
    return file, number, each.kind, each.name, each.confidence, each.novelty, *each.box, each.angle
