"""From a name or a path to scenes in three splits."""

import logging
from typing import Any

import numpy as np

from tf_caps.data import holdout, summary
from tf_caps.data.images import loading, sources
from tf_caps.data.images.parts import Part
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.data.scenes import annotations, digit_scenes
from tf_caps.data.scenes.pictures import Scenes, SceneSet
from tf_caps.data.split import SPLIT_NAMES
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

# From fewer pictures than this, none is held out: a few pages may be all that there is.
_ENOUGH_TO_SPLIT = 5


def load_scene_set(
    source: str, skip_unreadable: bool = False, reading: Reading = DEFAULT
) -> SceneSet:
    """`source` is `digit-scenes`, or anything that `load_images` takes."""
    if source == digit_scenes.NAME:
        return digit_scenes.digit_scenes()
    parts = loading.read_parts(source, 1, reading)
    splits: dict[str, Any] = {name: _readable(p, skip_unreadable) for name, p in parts.items()}
    if not all(splits.values()):
        raise UsageError(f"A part of {source} has no readable picture. Add some.")
    names = [name for scenes in splits.values() for name in scenes.names]
    path = sources.existing(source)
    boxes, texts = None, dict[str, str]()
    if path and sources.holds_files(path):
        boxes, texts = annotations.read(path, names, reading.table_encoding)
    shown = given = dict(splits)
    if len(splits["train"]) < _ENOUGH_TO_SPLIT:
        logger.info("%s has too few pictures to hold any out, so all are trained on.", source)
        splits = dict.fromkeys(("validation", "test"), splits["train"]) | splits
    else:
        complete = holdout.complete(splits, parts["train"].row_order)
        shown = splits = dict(zip(SPLIT_NAMES, complete, strict=True))
    for part in parts.values():
        part.other_files = [
            f for f in part.other_files if not f.lower().endswith(annotations.SUFFIXES)
        ]
    known = f"{0 if boxes is None else len(boxes):,} boxes and {len(texts):,} transcriptions"
    summary.announce(
        f"{summary.in_splits('scenes', source, shown, given)}; {known}", parts.values()
    )
    return SceneSet(
        source, **splits, boxes=boxes, texts=texts, pixel_range=parts["train"].pixel_range
    )


def _readable(part: Part, skip_unreadable: bool) -> Scenes:
    rows = np.array([row for row, _ in part.whole_pictures(skip_unreadable)], int)
    return Scenes(part.names, list(part.openers()), part.digests()).subset(rows)
