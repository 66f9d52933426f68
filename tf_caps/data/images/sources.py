"""Which reader a name or a path belongs to."""

import difflib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from tf_caps.data import listing
from tf_caps.data.images import files, formats, mnist, npz
from tf_caps.data.images.parts import Part
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.errors import UsageError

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
        if arrays := _read_arrays(path, reading):
            return arrays
        if holds_files(path):
            return files.arranged(path, reading)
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
    if arrays := _read_arrays(path, reading):
        return list(arrays.values())
    return [(files.list_images if holds_files(path) else files.single_file)(path, reading)]


def existing(source: str) -> Path | None:
    """The path that `source` spells, if something is there."""
    # The pathlib twins of these two raise on an unknown ~user or a folder that may not be read.
    expanded = os.path.expanduser(source)  # noqa: PTH111
    return Path(expanded) if os.path.exists(expanded) else None  # noqa: PTH110


def _read_arrays(path: Path, reading: Reading) -> dict[str, Part]:
    """The parts in IDX or NumPy files; empty if `path` is or holds images instead."""
    if not path.is_dir():
        if mnist.is_idx(path):
            return mnist.read_idx_files(mnist.siblings(path), reading)
        return npz.read_npz(path, reading) if path.suffix.lower() in npz.SUFFIXES else {}
    if idx := [each for each in sorted(path.glob("*idx*")) if mnist.is_idx(each)]:
        return mnist.read_idx_files(idx, reading)
    every, _ = listing.list_files(path, listing.ANY)
    if any(name.lower().endswith(formats.SUFFIXES) for name in every):
        return {}
    if idx := list(filter(mnist.is_idx, map(Path, every))):
        return mnist.read_idx_files(idx, reading)
    arrays = [Path(name) for name in every if name.lower().endswith(npz.SUFFIXES)]
    return npz.read_folder(path, arrays, reading) if arrays else {}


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
