"""Which reader a name or a path belongs to."""

import contextlib
import contextvars
import difflib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tf_caps.data import listing
from tf_caps.data.images import arrays, files, formats, mnist, npz
from tf_caps.data.images.parts import Part
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.errors import UsageError

PathReader = Callable[[Path, Reading], dict[str, Part]]

#: Of the files that hold images.
SUFFIXES = (*formats.SUFFIXES, *npz.SUFFIXES, "-ubyte", "-ubyte.gz")

_path_reader = contextvars.ContextVar[PathReader]("path_reader")
_EMBEDDED = {"mnist-5k": mnist.read_mnist_5k}
_PATHS = "a folder or zip of images, an .npz or .npy, or a folder of IDX files"
_OFFLINE_CHOICES = f"{', '.join(_EMBEDDED)}, or the path of {_PATHS}"
_CATALOG_NAME = re.compile(r"([A-Za-z]\w*)(/[\w.-]+)?(:\d+\.[\d*]+\.[\d*]+)?", re.ASCII)


def read_data_set(source: str, reading: Reading = DEFAULT) -> dict[str, Part]:
    """The parts of an embedded set, else of a path, else of a set in tensorflow-datasets."""
    if source in _EMBEDDED:
        return _EMBEDDED[source]()
    if not source:
        raise UsageError(f"The name of the data is empty. Give {_OFFLINE_CHOICES}.")
    if path := existing(source):
        if parts := _path_reader.get(read_path)(path, reading):
            return parts
        raise UsageError(f"{source} is not a data set. Give {_PATHS}.")

    known = list(_EMBEDDED)
    match = _CATALOG_NAME.fullmatch(source)
    if match and not (match[2] and existing(match[1])):
        from tf_caps.data.images import catalog

        if parts := catalog.read(source, _OFFLINE_CHOICES):
            return parts
        known += catalog.names()
    hint = suggestion(source, known) or f"Give a tensorflow-datasets name, {_OFFLINE_CHOICES}."
    raise UsageError(f"There is no data set, file or folder called {source}. {hint}")


def read_input(source: str, reading: Reading = DEFAULT) -> list[Part]:
    """All images at a path, which may be a single image file."""
    path = existing(source)
    if path is None:
        hint = suggestion(source, ()) or "Check the path."
        raise UsageError(f"There is no file or folder called {source!r}. {hint}")
    parts = read_path(path, reading, files.in_order) or files.on_one_range(
        {"train": files.FilePart([str(path)], listing.read_file)}, reading
    )
    return list(parts.values())


def read_path(
    path: Path,
    reading: Reading,
    read_images: Callable[[listing.Files, Reading], dict[str, Part]] = files.arranged,
) -> dict[str, Part]:
    """The parts in a folder, a zip or a file of arrays. Any other file has none."""
    if mnist.is_idx(path):
        return mnist.read_idx_files(mnist.siblings(path))
    if path.suffix.lower() in npz.SUFFIXES and not path.is_dir():
        return arrays.parts_of(npz.read_arrays(path), str(path), reading)
    if not holds_files(path):
        return {}
    found = listing.Files(path, SUFFIXES)
    used = listing.ending(found.paths, formats.SUFFIXES)
    unpacked = found.paths if path.is_dir() else []
    idx = [each for each in unpacked if "idx" in each and mnist.is_idx(Path(each))]
    if idx := [each for each in idx if len(found.steps(each)) == 1] or ([] if used else idx):
        used, parts = idx, mnist.read_idx_files(list(map(Path, idx)))
    elif not used and (used := listing.ending(unpacked, npz.SUFFIXES)):
        parts = npz.read_folder(path, list(map(Path, used)), reading)
    else:
        parts = read_images(found, reading)
    first, *_ = parts.values()
    first.left_out = [*first.left_out, *found.left_out]
    first.other_files = sorted(set(found.paths).difference(used))
    return parts


@contextlib.contextmanager
def paths_read_by(reader: PathReader) -> Iterator[None]:
    """In the block, `reader` stands in for `read_path` wherever a data set is loaded."""
    token = _path_reader.set(reader)
    try:
        yield
    finally:
        _path_reader.reset(token)


def existing(source: str) -> Path | None:
    """The path that `source` spells, if something is there."""
    # The pathlib twins of these two raise on an unknown ~user or a folder that may not be read.
    expanded = os.path.expanduser(source)  # noqa: PTH111
    return Path(expanded) if os.path.exists(expanded) else None  # noqa: PTH110


def holds_files(path: Path) -> bool:
    """Whether `path` is a folder or a zip."""
    return path.is_dir() or path.suffix.lower() == ".zip"


def suggestion(source: str, known: Sequence[str]) -> str | None:
    """Asks after the known name or neighbouring file that `source` most resembles."""
    path = Path(source)
    choices = {name: name for name in known} if len(path.parts) == 1 else {}
    if folder := existing(str(path.parent)):
        choices |= {other.name: str(path.parent / other.name) for other in folder.glob("*")}
    close = difflib.get_close_matches(path.name, choices, n=1, cutoff=0.75)
    return f"Did you mean {choices[close[0]]}?" if close else None
