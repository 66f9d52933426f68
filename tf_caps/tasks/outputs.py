"""The one rule on replacing files.

A command may replace its own earlier output. Anything else needs `overwrite`, and an input is
never replaced. What we write is known by a mark in it, and a table by its columns.
"""

import csv
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, PngImagePlugin

from tf_caps.data.images import formats, npz
from tf_caps.errors import UsageError
from tf_caps.runs.files import StrPath, replacing

MARK = b"written by tf_caps"

_GLANCE = 4096  # the bytes at each end of a file in which a mark may stand
_MARKS = (
    MARK,
    b'"generator" content="tf_caps"',
    b'"generator": "tf_caps"',
    b"figcaption, .meaning",
)
_COLUMN = re.compile(
    r"cluster|name|confidence|novelty|log_likelihood|object|x|y|width|height|angle|output|score"
    r"|squared_error|\w+_\d+"
)
_TELLING = {"log_likelihood", "novelty", "squared_error", "presence_0"}
_BESIDE_LABELS = ("x", "y", "width", "height", "present")


@dataclass(frozen=True)
class Guard:
    inputs: Iterable[StrPath]
    overwrite: bool = False

    def check(self, path: Path, is_own: bool = False) -> None:
        """Raises unless `path` may be written. `is_own` vouches for a file that has no mark."""
        if not path.exists():
            return
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Give the name of a file.")
        if self._is_input(path):
            raise UsageError(
                f"{path} is one of the inputs, which are never replaced. Write elsewhere."
            )
        if not (self.overwrite or is_own or is_ours(path)):
            raise UsageError(
                f"{path} exists, and is not an earlier output of this command. "
                "Give another name, or pass --overwrite to replace it."
            )

    def save(self, picture: Image.Image, path: Path, is_own: bool = False) -> None:
        """As a PNG file with our mark."""
        self.check(path, is_own)
        marked = PngImagePlugin.PngInfo()
        marked.add_text("Comment", MARK)
        with replacing(path, is_lasting=False) as partial:
            picture.save(partial, "PNG", pnginfo=marked)

    def _is_input(self, path: Path) -> bool:
        is_picture = path.name.lower().endswith((*formats.SUFFIXES, *npz.SUFFIXES))
        is_read = is_picture and not is_ours(path)
        given = (each for name in self.inputs if (each := Path(name).expanduser()).exists())
        return any(
            path.samefile(each) or (is_read and path.resolve().is_relative_to(each.resolve()))
            for each in given
        )


def is_ours(path: Path) -> bool:
    """Whether replacing `path` loses nothing but what a command can write again."""
    if not path.is_file():
        return False
    if not (size := path.stat().st_size):
        return True
    if path.suffix.lower() == ".csv":
        return _is_our_table(path)
    with path.open("rb") as file:
        start = file.read(_GLANCE)
        file.seek(max(size - _GLANCE, 0))
        ends = start + file.read()
    return any(mark in ends for mark in _MARKS)


def _is_our_table(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8", newline="") as file:
            (first, *header), *rows = itertools.islice(csv.reader(file), 200)
        if first != "file" or not header:
            return False
        if all(map(_COLUMN.fullmatch, header)) and _TELLING.intersection(header):
            return True
        # A face model's table has the columns of a label table, but holds probabilities.
        chances = [i for i, name in enumerate(header, 1) if name not in _BESIDE_LABELS]
        cells = [row[column] for row in rows for column in chances]
        return all(0 <= float(cell) <= 1 for cell in cells) and max(map(len, cells)) > 7
    except (ValueError, IndexError, csv.Error):
        return False
