"""Which image a row of a table means."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tf_caps.data.faces.face_files import Contents, plain
from tf_caps.data.images import formats
from tf_caps.data.tables import labels
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)


class ImageIndex:
    """Finds images by the end of their paths, whatever the case, slashes and suffix."""

    def __init__(self, contents: Contents) -> None:
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._by_whole_path: dict[str, list[str]] = defaultdict(list)
        self._by_number: dict[int | None, list[str]] = defaultdict(list)
        for path in contents.images:
            endings = _endings("/".join(contents.steps(path)))
            self._by_whole_path[endings[0]].append(path)
            if (number := _number(endings[-1])) is not None:
                self._by_number[number].append(path)
            for ending in endings:
                self._by_ending[ending].append(path)

    def find(self, name: str, folder: str = "") -> list[str]:
        """The images that fit `name` best, when it is read in a table that lies in `folder`."""
        name = name.replace("\\", "/")
        endings = _endings(name)
        found = self._by_ending.get(endings[0])
        if not found:  # the name may start above the source, even on another machine
            found = next(filter(None, map(self._by_whole_path.get, endings)), [])
        if not found and re.match(r"\w+:/|/", name):  # there, its folders had other names
            found = next(filter(None, map(self._by_ending.get, endings)), [])
        if not found:  # a spreadsheet drops the zeros in front of a number
            found = self._by_number.get(_number(endings[0]), [])
        beside = folder + name
        for fits in (
            lambda path: path == beside,
            lambda path: path.startswith(folder),
            lambda path: path.endswith(name),
            lambda path: plain(path).endswith(plain(name)),
        ):
            if len(found) > 1:
                found = list(filter(fits, found)) or found
        return found


def only(found: Sequence[str], name: str, row: tuple[str, int]) -> str:
    """The one image that was `found` for a row, or "" if there is none."""
    if len(found) > 1:
        raise UsageError(
            f"{name} in {labels.place(row)} could be {found[0]} or {found[1]}. "
            "Give more of its path, or remove one."
        )
    return found[0] if found else ""


def find_available(contents: Contents, names: pd.Series) -> list[str]:
    """A path or "" for each row of a published list, of which users often hold only a part."""
    index = ImageIndex(contents)
    paths = [only(index.find(name), name, row) for row, name in names.items()]
    if not any(paths):
        raise UsageError(
            f"None of the images that {names.index[0][0]} lists, such as {names.iloc[0]}, is in "
            f"{contents.source}. Put them there under these names."
        )
    if missing := paths.count(""):
        logger.info("Found %d of the %d images that are listed.", len(paths) - missing, len(paths))
    return paths


def distinct_rows(paths: Sequence[str], values: np.ndarray, rows: pd.Index) -> np.ndarray:
    """The position of one row for each path but "". Rows with one path must agree in `values`."""
    first: dict[str, int] = {}
    for position, path in enumerate(paths):
        earlier = first.setdefault(path, position) if path else position
        if earlier != position and (values[earlier] != values[position]).any():
            raise UsageError(
                f"{path} is in {labels.place(rows[earlier])} and in {labels.place(rows[position])}"
                ", and the two differ. Remove one of them."
            )
    return np.fromiter(first.values(), np.int64)


def _number(name: str) -> int | None:
    return int(found[1]) if (found := re.fullmatch(r"(\d{1,18})(\.0)?", name)) else None


def _endings(path: str) -> list[str]:
    """`a/b.png` gives `a/b` and `b`."""
    path = plain(path)
    if path.endswith(formats.SUFFIXES):
        path = path.rpartition(".")[0]
    steps = [step for step in path.split("/") if step not in ("", ".", "..")]
    return ["/".join(steps[start:]) for start in range(len(steps))] or [""]
