"""Keeps the lines of each page in the run, so that a book is taken apart only once."""

import contextlib
import io
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tf_caps
from tf_caps.documents.layout import Strip
from tf_caps.models.pages.glyphs import Glyphs
from tf_caps.models.pages.knowledge import Place
from tf_caps.models.pages.reader import Spelling
from tf_caps.models.pages.reading import ReadLine
from tf_caps.replacing import replacing


class Reading(NamedTuple):
    """The `lines` of a page of `size`, as the reader with this `stamp` spelt them."""

    size: tuple[int, int]
    stamp: str
    lines: list[ReadLine]


class Readings:
    """All of it can be made again, so a file that cannot be read or written is no error."""

    def __init__(self, run: Path) -> None:
        self._folder = run / "readings" / tf_caps.__version__

    def put(self, digest: str, reading: Reading) -> None:
        columns = zip(*map(_arrays, reading.lines), strict=True)
        arrays: dict[str, Any] = {"size": reading.size, "stamp": reading.stamp}
        for number, own in enumerate(columns):
            arrays |= {
                f"{number}": np.concatenate(own),
                f"{number}.ends": np.cumsum(list(map(len, own))),
            }
        np.savez_compressed(file := io.BytesIO(), **arrays)
        with (
            contextlib.suppress(OSError),
            replacing(self._folder / f"{digest}.npz", False) as partial,
        ):
            partial.write_bytes(file.getvalue())

    def get(self, digest: str) -> Reading | None:
        try:
            with np.load(self._folder / f"{digest}.npz") as stored:
                count = len(stored.files) // 2 - 1
                columns = (np.split(stored[f"{n}"], stored[f"{n}.ends"])[:-1] for n in range(count))
                lines = [_line(digest, *row) for row in zip(*columns, strict=True)]
                return Reading(tuple(stored["size"].tolist()), str(stored["stamp"]), lines)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None


def _arrays(line: ReadLine) -> list[np.ndarray]:
    (ink, middle, down), (text, *spelling) = line.strip, line.spelling
    codes = np.array(list(map(ord, text)), int)
    return [
        np.array(line.place[1:]),
        np.rint(255 * ink.T).astype("uint8"),
        middle,
        down,
        codes,
        *spelling,
        *line.glyphs,
    ]


def _line(digest: str, *arrays: np.ndarray) -> ReadLine:
    place, ink, middle, down, codes, columns, confidence, *glyphs = arrays
    strip = Strip(ink.T / np.float32(255), middle, down)
    spelling = Spelling("".join(map(chr, codes)), columns, confidence)
    return ReadLine(Place(digest, *place.tolist()), strip, Glyphs(*glyphs), spelling)
