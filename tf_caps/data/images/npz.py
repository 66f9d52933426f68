"""NumPy's files: an .npz, an .npy, or a folder of them. Nothing in them is ever unpickled."""

import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tf_caps.data import limits
from tf_caps.data.images import arrays, layout
from tf_caps.data.images.parts import Part
from tf_caps.data.reading import Reading
from tf_caps.errors import UsageError

SUFFIXES = (".npz", ".npy")

_NEEDED = ("x", "y", "images", "labels", "arr 0", "arr 1", "points", "presence")


def read_folder(folder: Path, files: Sequence[Path], reading: Reading) -> dict[str, Part]:
    """The parts in `files`, whose names serve as keys, as in `kmnist-train-imgs.npz`."""
    limits.check_array_bytes(str(folder), sum(file.stat().st_size for file in files))
    found: dict[str, np.ndarray] = {}
    for file in files:
        name, own = file.relative_to(folder).with_suffix("").as_posix(), read_arrays(file)
        found |= {f"{name}/{key}" if len(own) > 1 else name: own[key] for key in own}
    return arrays.parts_of(found, str(folder), reading)


def read_arrays(path: Path, keys: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """Those of an .npz that have one of `keys`, by default all; or the one of an .npy."""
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
        chosen = [key for key in archive.files if key in keys or not keys]
        return {key: _load(partial(archive.__getitem__, key), path, key) for key in chosen}


def _load(read: Callable[[], np.ndarray], path: Path, key: str) -> np.ndarray:
    name = f"{key} in {path}" if path.suffix.lower() == ".npz" else str(path)
    try:
        return np.asarray(read())
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own
        if "allow_pickle" not in str(error) and "Python objects" not in str(error):
            raise UsageError(f"Cannot read {name} ({error}). Write it again with NumPy.") from error
        if layout.split_named(key)[1] not in _NEEDED:
            return np.empty(0)  # notes of some kind, which are then named as left out
        raise UsageError(
            f"{name} holds pickled objects, which could run code and are never "
            "loaded. Save it as one plain array of numbers or strings."
        ) from error
