"""One page that shows every input in its cluster, and needs no other file."""

import base64
import io
import itertools
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from tqdm import tqdm

from tf_caps.data.images.parts import Part
from tf_caps.tasks import rows

_THUMBNAIL, _SKETCH = 96, 12
_ALIKE = 0.98  # the correlation between the sketches of near duplicates
_SOURCES_AT_ONCE, _SKETCHES_AT_ONCE = 32, 256


def write_gallery(table: pd.DataFrame, parts: Sequence[Part], path: Path) -> None:
    """The thumbnails go to the file as they are made, so few are held at once."""
    here = Path(__file__).parent
    start, end = (here / "gallery.html").read_text(encoding="utf-8").split("/*DATA*/")
    sketches = np.zeros((len(table), 3 * _SKETCH**2), "float16")
    with path.open("w", encoding="utf-8") as file:
        file.write(start + '{"items": [')
        made = tqdm(
            _thumbnails(table, parts),
            "Drawing the gallery",
            len(table),
            False,
            disable=None,
            delay=1,
        )
        for number, (row, small) in enumerate(made):
            sketches[number] = _sketch(small)
            scores = [
                None if pd.isna(x) else round(float(x), 3) for x in (row.confidence, row.novelty)
            ]
            file.write(
                "," * bool(number) + _as_json([row.file, rows.title(row), *scores, _encoded(small)])
            )
        file.write(f'], "duplicates": {_as_json(near_duplicates(sketches))}}}{end}')


def near_duplicates(sketches: np.ndarray) -> list[list[int]]:
    """Groups of rows. Each row joins the group of the first one that is almost the same."""
    first = np.arange(len(sketches))
    for start in range(0, len(sketches), _SKETCHES_AT_ONCE):
        own = slice(start, start + _SKETCHES_AT_ONCE)
        for earlier in range(0, start + 1, 16 * _SKETCHES_AT_ONCE):
            others = sketches[earlier : earlier + 16 * _SKETCHES_AT_ONCE]
            is_alike = sketches[own].astype("float32") @ others.astype("float32").T > _ALIKE
            found = np.where(is_alike.any(1), earlier + is_alike.argmax(1), len(sketches))
            first[own] = np.minimum(first[own], found)
    for row, twin in enumerate(first):
        first[row] = first[twin]
    groups = pd.Series(first).groupby(first).indices.values()
    return [group.tolist() for group in groups if len(group) > 1]


def _thumbnails(table: pd.DataFrame, parts: Sequence[Part]) -> Iterator[tuple[Any, Image.Image]]:
    def shrunk(source: rows.Source) -> list[tuple[Any, Image.Image]]:
        pairs = [(row, picture.copy()) for row, picture in source.pictures()]
        for _, picture in pairs:
            picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
        return pairs

    every = rows.sources(table, parts, 2 * _THUMBNAIL)
    with ThreadPoolExecutor(2) as pool:
        while batch := list(itertools.islice(every, _SOURCES_AT_ONCE)):
            yield from itertools.chain.from_iterable(pool.map(shrunk, batch))


def _sketch(picture: Image.Image) -> np.ndarray:
    """Of length 1, and the same under another size, brightness or contrast."""
    small = np.asarray(
        picture.convert("RGB").resize((_SKETCH, _SKETCH), Image.Resampling.BOX), float
    )
    # With the means of rows and columns left in, any two pictures of sky over land would be alike.
    small -= small.mean(1, keepdims=True)
    centred = (small - small.mean(0)).ravel() + 1e-3
    return centred / np.linalg.norm(centred)


def _encoded(picture: Image.Image) -> str:
    file = io.BytesIO()
    picture.save(file, "WEBP", quality=70, method=1)
    return base64.b64encode(file.getvalue()).decode()


def _as_json(value: Any) -> str:
    """Safe inside a script element."""
    return json.dumps(value).replace("<", "\\u003c")
