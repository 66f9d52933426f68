"""The images and tables under a path, and the labelled list that a reader makes of them."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tf_caps.data.images import formats
from tf_caps.data.listing import Files, Read, caseless, ending
from tf_caps.data.reading import Reading
from tf_caps.data.tables import image_names, label_table, labels, sheets
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

_VIDEOS = (".avi", ".mp4", ".mov")


@dataclass(frozen=True)
class Listing:
    """Images by path, each with int8 `labels` [n,C] and the name of its split in `splits` [n].

    Attributes:
        final: no split may be cut out of another, since that would part a subject's frames.
    """

    label_names: tuple[str, ...]
    paths: Sequence[str]
    labels: np.ndarray
    splits: np.ndarray
    final: bool = False


class Contents(Files):
    """A folder or zip of faces, with the sorted paths of its `images`, `tables` and `zips`.

    `other_files` are those that are no images and have not been read.
    """

    def __init__(self, source: Path, reading: Reading) -> None:
        super().__init__(source, (*formats.SUFFIXES, ".zip"))
        self.reading = reading
        self.images = ending(self.paths, formats.SUFFIXES)
        self.zips = ending(self.paths, (".zip",))
        self.tables = ending(self.paths, sheets.SUFFIXES)
        self.other_files = set(self.paths).difference(self.images)

    def cells(self, path: str) -> pd.DataFrame:
        self.other_files.discard(path)
        return label_table.read_cells(path, self.read, self.reading.table_encoding)

    def use_zips(self, zips: Iterable[str]) -> None:
        """Takes the images from these zips in the folder, in place of any loose ones."""
        readers: dict[str, Read] = {}
        for path in zips:
            if not self.source.is_dir():
                raise UsageError(f"{self.source} holds another zip. Unpack it and give the folder.")
            self.other_files.discard(path)
            inner = Files(Path(path), formats.SUFFIXES)
            readers |= dict.fromkeys(ending(inner.paths, formats.SUFFIXES), inner.read)
        read_loose = self.read
        self.images, self.read = list(readers), lambda path: readers.get(path, read_loose)(path)

    def require_images(self) -> None:
        """Turns to the zips if there are no loose images, and raises if there are none at all."""
        if not self.images:
            self.use_zips(self.zips)
        if not self.images:
            fix = "Add the faces as image files."
            if ending(self.paths, _VIDEOS):
                fix = "Save the frames of its videos as images, in a folder for each video."
            raise UsageError(f"No images were found in {self.source}. {fix}")

    def find_available(self, names: pd.Series) -> list[str]:
        """A path or "" for each row of a published list, of which users often hold only a part."""
        find = image_names.ImageIndex(self.images, self.steps).find
        paths = [image_names.only(find(n), n, labels.place(row)) for row, n in names.items()]
        if not any(paths):
            raise UsageError(
                f"None of the images that {names.index[0][0]} lists, such as {names.iloc[0]}, is "
                f"in {self.source}. Put them there under these names."
            )
        if missing := paths.count(""):
            logger.info("Found %d of the %d listed images.", len(paths) - missing, len(paths))
        return paths

    def distinct_rows(self, paths: Sequence[str], values: np.ndarray, rows: pd.Index) -> np.ndarray:
        """The position of one row for each path but "". Rows of one path must agree in `values`."""
        first: dict[str, int] = {}
        for position, path in enumerate(paths):
            earlier = first.setdefault(path, position) if path else position
            if earlier != position and (values[earlier] != values[position]).any():
                raise UsageError(
                    f"{path} is in {labels.place(rows[earlier])} and in "
                    f"{labels.place(rows[position])}, and the two differ. Remove one of them."
                )
        return np.fromiter(first.values(), np.int64)


def stem(path: str) -> str:
    """A file's name without folders or suffix, in lower case."""
    return caseless(path.rpartition("/")[2].rsplit(".", 1)[0])
