"""The table that `predict` writes: a row for each object."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tf_caps.data.images.loading import read_pictures
from tf_caps.models.family import PredictRequest
from tf_caps.models.gcae.found import FoundObject
from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder

logger = logging.getLogger(__name__)

_COLUMNS = ["object", "cluster", "name", "confidence", "novelty", "x", "y", "width", "height"]
_ROWS_AT_ONCE = 256
# One training object in a hundred is novel.
_MANY_NOVEL = 0.2


def predict(model: GenerativeCapsuleAutoencoder, request: PredictRequest) -> Iterator[pd.DataFrame]:
    files: list[str] = []

    def pictures() -> Iterator[np.ndarray]:
        for file, picture in read_pictures(request.inputs, request.skip_unreadable):
            files.append(file)
            yield 255 - picture if request.invert else picture

    rows, blank, novel, total = [], [], [], 0
    for number, objects in enumerate(model.explain_each(pictures(), **request.settings)):
        rows += _rows(files[number], objects)
        blank += [files[number]] * (not objects)
        novel += [files[number] for each in objects if each.novelty > 1]
        total += len(objects)
        if len(rows) >= _ROWS_AT_ONCE:
            yield _table(rows)
            rows = []
    yield _table(rows)
    if blank:
        logger.warning(
            "No object was found in %s of %s pictures, such as %s. Look for an empty page, faint "
            "ink or a wrong exposure.",
            *(f"{len(blank):,}", f"{len(files):,}", blank[0]),
        )
    if novel and len(novel) >= _MANY_NOVEL * total:
        logger.warning(
            "%s of %s objects, such as one in %s, are drawn badly by every capsule (novelty above "
            "1), so their cluster is a guess. They may be damaged, several in one picture, on a "
            "ground that is not plain, or of a kind that the model never saw.",
            *(f"{len(novel):,}", f"{total:,}", novel[0]),
        )


def _rows(file: str, objects: Sequence[FoundObject]) -> list[dict[str, Any]]:
    rows = []
    for number, each in enumerate(objects):
        values = (number, each.kind, each.name, each.confidence, each.novelty, *each.box)
        rows.append({"file": file, **dict(zip(_COLUMNS, values, strict=True)), "angle": each.angle})
    return rows or [{"file": file, "name": ""}]


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["file", *_COLUMNS, "angle"]).round(4)
    return table.astype({"object": "Int64", "cluster": "Int64"})
