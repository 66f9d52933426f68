"""From a name or a path to scenes in three splits."""

import numpy as np

from tf_caps.data import holdout
from tf_caps.data.images import loading, sources
from tf_caps.data.images.parts import Part, announce
from tf_caps.data.listing import Files
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.data.scenes import annotations, digit_scenes
from tf_caps.data.scenes.pictures import Scenes, SceneSet
from tf_caps.data.split import SPLIT_NAMES
from tf_caps.errors import UsageError

# From fewer pictures than this, none is held out: a few pages may be all that there is.
_ENOUGH_TO_SPLIT = 5


def load_scene_set(
    source: str, skip_unreadable: bool = False, reading: Reading = DEFAULT
) -> SceneSet:
    """`source` is `digit-scenes`, or anything that `load_images` takes."""
    if source == digit_scenes.NAME:
        return digit_scenes.digit_scenes()
    parts = loading.read_parts(source, 1, reading)
    given = {name: _readable(part, skip_unreadable) for name, part in parts.items()}
    if not all(given.values()):
        raise UsageError(f"A part of {source} has no readable picture. Add some.")
    if len(given["train"]) < _ENOUGH_TO_SPLIT:
        splits = dict.fromkeys(SPLIT_NAMES, given["train"]) | given
        words = holdout.in_words("scenes", source, given, given) + ", too few to hold any out"
    else:
        splits = holdout.complete(source, given, parts["train"].row_order)
        words = holdout.in_words("scenes", source, splits, given)

    boxes, texts, left_out = None, dict[str, str](), list[str]()
    if (path := sources.existing(source)) and sources.holds_files(path):
        names = [name for scenes in given.values() for name in scenes.names]
        found = Files(path, sources.SUFFIXES)
        found.left_out = left_out  # the parts have named our own outputs already
        boxes = annotations.read_boxes(found, names, reading.table_encoding)
        texts = annotations.read_texts(found, names)
    for part in parts.values():
        part.other_files = [
            each for each in part.other_files if not each.lower().endswith(annotations.SUFFIXES)
        ]
    known = f"{0 if boxes is None else len(boxes):,} boxes and {len(texts):,} transcriptions"
    announce(f"{words}; {known}", parts.values(), left_out)
    train, validation, test = splits.values()
    return SceneSet(
        source, train, validation, test, boxes, texts, pixel_range=parts["train"].pixel_range
    )


def _readable(part: Part, skip_unreadable: bool) -> Scenes:
    rows = np.array([row for row, _ in part.whole_pictures(skip_unreadable)], int)
    return Scenes(part.names, list(part.openers()), part.digests).subset(rows)
