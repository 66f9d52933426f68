"""Which image a row of a table means."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from tf_caps.data.images import formats
from tf_caps.data.listing import caseless
from tf_caps.errors import UsageError


class ImageIndex:
    """Finds `images` by the end of their paths, whatever the case, slashes and suffix.

    `steps` gives the folders and the name of an image, from the source downwards.
    """

    def __init__(self, images: Iterable[str], steps: Callable[[str], list[str]]) -> None:
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._by_whole_path: dict[str, list[str]] = defaultdict(list)
        self._by_number: dict[int | None, list[str]] = defaultdict(list)
        for path in images:
            endings = _endings("/".join(steps(path)))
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
            lambda path: any(each.endswith(name) for each in (path, path.rpartition(".")[0])),
            lambda path: caseless(path).endswith(caseless(name)),
        ):
            if len(found) > 1:
                found = list(filter(fits, found)) or found
        return found


def only(found: Sequence[str], name: str, place: str) -> str:
    """The one image that was `found` for the `name` at a `place`, or "" if there is none."""
    if len(found) > 1:
        raise UsageError(
            f"{name} in {place} could be {found[0]} or {found[1]}. "
            "Give more of its path, or remove one."
        )
    return found[0] if found else ""


def _number(name: str) -> int | None:
    return int(found[1]) if (found := re.fullmatch(r"(\d{1,18})(\.0)?", name)) else None


def _endings(path: str) -> list[str]:
    """`a/b.png` gives `a/b` and `b`."""
    path = caseless(path)
    if path.endswith(formats.SUFFIXES):
        path = path.rpartition(".")[0]
    steps = [step for step in path.split("/") if step not in ("", ".", "..")]
    return ["/".join(steps[start:]) for start in range(len(steps))] or [""]
