"""MNIST and its relatives: the embedded 5,000 digits, and folders of IDX files."""

import gzip
import math
import re
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tf_caps.data import limits
from tf_caps.data.holdout import RowOrder
from tf_caps.data.images.parts import ArrayPart, Part
from tf_caps.errors import UsageError

_IDX_NAME = re.compile(
    r"(?!\.)(?P<set>.*[-_]|)(?P<split>train|t10k|test)-(?P<content>images|labels)"
    r"[-.]idx([13]-ubyte|2-int)(\.gz)?"
)
_UNSIGNED_BYTES, _INTEGERS = b"\0\0\x08", b"\0\0\x0c"
_MNIST_TRAINING_ROWS = 60_000


def read_mnist_5k() -> dict[str, Part]:
    """The 5,000 MNIST digits that ship in the package."""
    with np.load(Path(__file__).with_name("mnist_5k.npz")) as file:
        return {"train": ArrayPart("mnist-5k", file["images"][..., None], file["labels"])}


def is_idx(path: Path) -> bool:
    return bool(_IDX_NAME.fullmatch(path.name)) and path.is_file()


def siblings(file: Path) -> list[Path]:
    """The IDX files of the data set that `file` belongs to."""
    return [p for p in sorted(file.parent.iterdir()) if is_idx(p) and _set(p) == _set(file)]


def read_idx_files(paths: Sequence[Path]) -> dict[str, Part]:
    """The parts that the IDX files at `paths` make."""
    files = _by_role(paths)
    parts: dict[str, Part] = {}
    for split in ("train", "test"):
        images_file, labels_file = files.get((split, "images")), files.get((split, "labels"))
        if images_file is None:
            if labels_file is not None:
                raise UsageError(f"{labels_file} has no file of images beside it. Add that file.")
            continue
        images = _read_idx(images_file, axes=3)
        if _set(images_file).startswith("emnist"):
            images = images.swapaxes(1, 2)  # they are stored transposed
        labels = None if labels_file is None else _read_labels(labels_file)
        if labels is not None and len(labels) != len(images):
            raise UsageError(
                f"{images_file} holds {len(images):,} images but {labels_file} holds "
                f"{len(labels):,} labels. Use files of one data set."
            )
        parts[split] = ArrayPart(str(images_file), images[..., None], labels)
        if len(images) == _MNIST_TRAINING_ROWS:  # work on MNIST validates on the last rows
            parts[split].row_order = RowOrder.SHUFFLED
    return parts


def _set(path: Path) -> str:
    return _IDX_NAME.sub(r"\g<set>", path.name).lower()


def _by_role(paths: Sequence[Path]) -> dict[tuple[str, str], Path]:
    """By split and by content (`images` or `labels`)."""
    if len(set(map(_set, paths))) > 1:
        raise UsageError(
            f"{paths[0].parent} holds the IDX files of several data sets. Give one of the files, "
            f"such as {paths[0]}, to choose its set."
        )
    roles = (_IDX_NAME.sub(r"\g<split> \g<content>", path.name).partition(" ") for path in paths)
    return {
        (split.replace("t10k", "test"), content): path
        for (split, _, content), path in zip(roles, paths, strict=True)
    }


def _read_labels(path: Path) -> np.ndarray:
    """QMNIST gives each digit eight numbers, of which the first is its class."""
    return _read_idx(path, 2, _INTEGERS)[:, 0] if "idx2-int" in path.name else _read_idx(path, 1)


def _read_idx(path: Path, axes: int, kind: bytes = _UNSIGNED_BYTES) -> np.ndarray:
    dtype = np.dtype(">i4" if kind == _INTEGERS else "u1")
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            magic, *shape = struct.unpack(f">4s{axes}I", file.read(4 + 4 * axes))
            if magic != kind + bytes([axes]):
                raise ValueError(f"it does not start like an idx{axes} file")
            size = math.prod(shape) * dtype.itemsize
            limits.check_array_bytes(str(path), size)
            content = file.read(size + 1)  # reading past the end makes gzip test its checksum
        if len(content) < size:
            raise EOFError
        if len(content) > size or size == 0:
            raise ValueError(f"its content does not fit the shape {tuple(shape)} in its header")
    except UsageError:
        raise
    except (EOFError, struct.error) as error:
        raise UsageError(f"{path} is cut short. Copy or download it again.") from error
    except (OSError, ValueError, zlib.error) as error:
        raise UsageError(f"Cannot read {path}: {error}. Copy or download it again.") from error
    return np.frombuffer(content, dtype).reshape(shape)
