"""NumPy's files: an .npz, an .npy, or a folder of them. Nothing in them is ever unpickled."""

import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tf_caps.data import limits
from tf_caps.data.images import arrays, layout
from tf_caps.data.images.parts import Part
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.errors import UsageError

SUFFIXES = (".npz", ".npy")


def read_npz(path: Path, reading: Reading = DEFAULT) -> dict[str, Part]:
    """The parts in an .npz or .npy."""
    return arrays.parts_of(_arrays(path), str(path), reading)


def read_folder(folder: Path, files: Sequence[Path], reading: Reading) -> dict[str, Part]:
    """The parts in `files`, whose names serve as keys, as in `kmnist-train-imgs.npz`."""
    limits.check_array_bytes(str(folder), sum(file.stat().st_size for file in files))
    found: dict[str, np.ndarray] = {}
    for file in files:
        name, own = file.relative_to(folder).with_suffix("").as_posix(), _arrays(file)
        found |= {f"{name}/{key}" if len(own) > 1 else name: own[key] for key in own}
    return arrays.parts_of(found, str(folder), reading)


def _arrays(path: Path) -> dict[str, np.ndarray]:
    if path.suffix.lower() == ".npy":
        limits.check_array_bytes(str(path), path.stat().st_size)
        # Mapping checks the header against the file's size before any memory is spent.
        return {"images": np.array(_load(partial(np.load, path, "r"), path, "x"))}
    try:
        # It takes a path, and then closes the file itself; NumPy's stubs leave that out.
        archive = np.lib.npyio.NpzFile(str(path), allow_pickle=False)  # type: ignore[arg-type]
    except (OSError, zipfile.BadZipFile) as error:
        raise UsageError(
            f"Cannot read {path} as an .npz ({error}). Write it again with numpy.savez."
        ) from error
    with archive:
        assert archive.zip is not None
        limits.check_array_bytes(str(path), sum(m.file_size for m in archive.zip.infolist()))
        return {key: _load(partial(archive.__getitem__, key), path, key) for key in archive.files}


def _load(read: Callable[[], np.ndarray], path: Path, key: str) -> np.ndarray:
    name = f"{key} in {path}" if path.suffix.lower() == ".npz" else str(path)
    try:
        return np.asarray(read())
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own
        if "allow_pickle" not in str(error) and "Python objects" not in str(error):
            raise UsageError(f"Cannot read {name} ({error}). Write it again with NumPy.") from error
        if layout.split_named(key)[1] not in ("x", "y", "images", "labels", "arr 0", "arr 1"):
            return np.empty(0)  # notes of some kind, which are then named as left out
        raise UsageError(
            f"{name} holds pickled objects, which could run code and are never "
            "loaded. Save it as one plain array of numbers or strings."
        ) from error
