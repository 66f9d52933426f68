"""The images and tables under a path, and the labelled list that a reader makes of them."""

from __future__ import annotations

import logging
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tf_caps.data import listing
from tf_caps.data.images import formats
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.data.tables import sheets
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


class Contents:
    """What a folder or zip holds, at any depth.

    Attributes:
        source: the folder or zip.
        images, tables, zips: sorted paths, whose bytes `read` fetches.
    """

    def __init__(self, source: Path, reading: Reading = DEFAULT) -> None:
        self.source, self.reading = source, reading
        suffixes = (*formats.SUFFIXES, *sheets.SUFFIXES, *_VIDEOS, ".zip")
        paths, self._read = listing.list_files(source, suffixes)
        self._zip_readers: dict[str, Callable[[str], bytes]] = {}
        self._videos = _ending(paths, _VIDEOS)
        self.images = _ending(paths, formats.SUFFIXES)
        self.zips = _ending(paths, (".zip",))
        # Excel keeps a lock file beside a workbook that is open.
        self.tables = [p for p in _ending(paths, sheets.SUFFIXES) if not stem(p).startswith("~$")]

    def read(self, path: str) -> bytes:
        return self._zip_readers.get(path, self._read)(path)

    def steps(self, path: str) -> list[str]:
        """The folders and the name of a file, from the source downwards."""
        return path.removeprefix(f"{self.source.as_posix().rstrip('/')}/").split("/")

    def use_zips(self, zips: Iterable[str]) -> None:
        """Takes the images from these zips in the folder, in place of any loose ones."""
        for path in zips:
            if not self.source.is_dir():
                raise UsageError(f"{self.source} holds another zip. Unpack it and give the folder.")
            images, read = listing.list_files(Path(path), formats.SUFFIXES)
            self._zip_readers |= dict.fromkeys(images, read)
        self.images = list(self._zip_readers)

    def require_images(self) -> None:
        """Turns to the zips if there are no loose images, and raises if there are none at all."""
        if not self.images:
            self.use_zips(self.zips)
        if not self.images:
            fix = "Add the faces as image files."
            if self._videos:
                fix = "Save the frames of its videos as images, in a folder for each video."
            raise UsageError(f"No images were found in {self.source}. {fix}")

    def report_unlabelled(self, labelled: Iterable[str]) -> None:
        """Warns of the images that are not among the `labelled` ones."""
        if others := set(self.images).difference(labelled):
            logger.warning(
                "Left out %d image(s) that have no row of labels, such as %s.",
                len(others),
                min(others),
            )


def stem(path: str) -> str:
    """A file's name without folders or suffix, in lower case."""
    return plain(path.rpartition("/")[2].rsplit(".", 1)[0])


def plain(text: str) -> str:
    """`text` as file systems that ignore case and the spelling of accents compare it."""
    return unicodedata.normalize("NFC", text).casefold()


def _ending(paths: Iterable[str], suffixes: tuple[str, ...]) -> list[str]:
    return [path for path in paths if path.lower().endswith(suffixes)]
