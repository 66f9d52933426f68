"""One page that shows every input in its cluster, and needs no other file."""

import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from tqdm import tqdm

from tf_caps.data.images.parts import Part
from tf_caps.report import templates
from tf_caps.tasks import duplicates, rows

# The longest side, in pixels, of a tile, of a picture with one row, and of one with several.
_TILE, _PICTURE, _SCENE = 128, 480, 3000
_PIXELS = 2e8  # many pictures get smaller, down to a tile, so that together they have this many
_LOSSLESS = 2000  # up to this many bytes of pixels, PNG is as small as WebP and far quicker
_THREADS, _SOURCES_AT_ONCE = 2, 64


def write_gallery(table: pd.DataFrame, parts: Sequence[Part], path: Path) -> None:
    """The pictures go to the file as they are made, so few are held at once."""
    side = int(np.clip(np.sqrt(_PIXELS / len(table)), _TILE, _PICTURE))
    # Boxes are in the picture's own pixels, so one that has any is decoded at full size.
    sources = rows.sources(table, parts, None if table["x"].notna().any() else side)
    sketches, areas = [], []

    def entries() -> Iterator[dict[str, Any]]:
        bar = tqdm(None, "Drawing the gallery", len(table), leave=False, disable=None, delay=1)
        with bar, ThreadPoolExecutor(_THREADS) as pool:
            while batch := list(itertools.islice(sources, _SOURCES_AT_ONCE)):
                size = math.ceil(len(batch) / _THREADS)
                shares = (batch[start : start + size] for start in range(0, len(batch), size))
                done = pool.map(lambda share: [_entry(each, side) for each in share], shares)
                for entry, sketch in itertools.chain.from_iterable(done):
                    sketches.append(sketch)
                    areas.append(entry["width"] * entry["height"])
                    bar.update(len(entry["rows"]))
                    yield entry

    def copies() -> list[list[int]]:
        openers = [each.opener for each in rows.sources(table, parts, duplicates.DETAIL)]
        return duplicates.groups_of_copies(np.array(sketches), areas, lambda row: openers[row]())

    templates.write("tasks/gallery.html", path, pictures=entries(), copies=copies)


def _entry(source: rows.Source, side: int) -> tuple[dict[str, Any], np.ndarray]:
    """What the page's script knows of an input, and the input's sketch."""
    picture = source.opener()
    entry = {
        "file": source.name,
        "width": picture.width,
        "height": picture.height,
        "url": _url(picture, _SCENE if len(source.rows) > 1 else side),
        "rows": [_row(row, picture, len(source.rows) == 1) for row in source.rows],
    }
    return entry, duplicates.sketch(picture)


def _row(row: Any, picture: Image.Image, is_alone: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {"title": rows.title(row), "cluster": None}
    if pd.isna(row.cluster):
        return entry
    confidence, novelty = np.nan_to_num([row.confidence, row.novelty]).round(4).tolist()
    entry |= {"cluster": int(row.cluster), "confidence": confidence, "novelty": novelty}
    if pd.notna(row.x):
        entry["box"] = [round(each, 1) for each in (row.x, row.y, row.width, row.height)]
        # A lone object that is large in its picture needs no tile of its own.
        if not is_alone or max(row.width, row.height) < max(picture.size) / 3:
            entry["url"] = _url(rows.cut_out(row, picture), _TILE)
    return entry


def _url(picture: Image.Image, side: int) -> str:
    if max(picture.size) > side:
        picture = picture.copy()
        picture.thumbnail((side, side))
    if picture.width * picture.height * len(picture.getbands()) <= _LOSSLESS:
        return templates.picture_url(picture, "PNG", compress_level=1)
    return templates.picture_url(picture, "WEBP", quality=70, method=1)
