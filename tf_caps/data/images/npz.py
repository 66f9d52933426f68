"""Images and labels in a NumPy .npz file."""

import zipfile
from pathlib import Path

import numpy as np

from tf_caps.data import limits
from tf_caps.data.images.parts import ArrayPart, Part
from tf_caps.data.pixel_file import CHUNK
from tf_caps.errors import UsageError

# For each split, the keys that may hold its images, each with the key of its labels.
_KEYS = {
    "train": {"x_train": "y_train", "x": "y", "images": "labels"},
    "validation": {"x_validation": "y_validation", "x_valid": "y_valid", "x_val": "y_val"},
    "test": {"x_test": "y_test"},
}
_ROUNDING = 1e-3  # floats that were scaled or resampled overshoot [0, 1] by a hair


def read_npz(path: Path) -> dict[str, Part]:
    """The parts in an .npz. Nothing in it is ever unpickled."""
    try:
        # It takes a path, and then closes the file itself; NumPy's stubs leave that out.
        archive = np.lib.npyio.NpzFile(str(path), allow_pickle=False)  # type: ignore[arg-type]
    except (OSError, zipfile.BadZipFile) as error:
        raise UsageError(
            f"Cannot read {path} as an .npz ({error}). Write it again with numpy.savez."
        ) from error

    parts: dict[str, Part] = {}
    with archive:
        assert archive.zip is not None
        limits.check_array_bytes(str(path), sum(m.file_size for m in archive.zip.infolist()))
        keys = _choose_keys(path, archive.files)
        for split, (images_key, labels_key) in keys.items():
            images = _as_images(_load(archive, path, images_key), f"{images_key} in {path}")
            labels = None
            if labels_key is not None:
                raw = _load(archive, path, labels_key)
                labels = _as_labels(raw, len(images), f"{labels_key} in {path}")
            name = str(path) if len(keys) == 1 else f"{path}:{images_key}"
            parts[split] = ArrayPart(name, images, labels)
    return parts


def _choose_keys(path: Path, present: list[str]) -> dict[str, tuple[str, str | None]]:
    spelled = {key.lower(): key for key in present}
    keys: dict[str, tuple[str, str | None]] = {}
    for split, candidates in _KEYS.items():
        for images, labels in candidates.items():
            if images in spelled:
                keys.setdefault(split, (spelled[images], spelled.get(labels)))
    if keys:
        return keys
    if len(present) == 1:
        return {"train": (present[0], None)}
    raise UsageError(
        f"{path} has no array x_train; it holds {', '.join(present[:8]) or 'nothing'}. "
        "Save the images as x_train, with y_train, x_test and y_test if you have them."
    )


def _load(archive: np.lib.npyio.NpzFile, path: Path, key: str) -> np.ndarray:
    try:
        return np.asarray(archive[key])
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own
        if "allow_pickle" in str(error):
            raise UsageError(
                f"{key} in {path} holds pickled objects, which could run code and are never "
                "loaded. Save it as one plain array of numbers or strings."
            ) from error
        raise UsageError(
            f"Cannot read {key} in {path} ({error}). Write it again with numpy.savez."
        ) from error


def _as_images(array: np.ndarray, name: str) -> np.ndarray:
    """uint8 [n,H,W,C] from any accepted form."""
    # Three axes that end in 1 or 3 are a single image, not a stack of very narrow ones.
    images = array[..., None] if array.ndim == 3 and array.shape[-1] not in (1, 3) else array
    if images.ndim != 4 or images.shape[-1] not in (1, 3, 4) or images.size == 0:
        raise UsageError(
            f"{name} has shape {array.shape}. Reshape or transpose it to [n,H,W], or to "
            "[n,H,W,C] with 1, 3 or 4 channels last, with at least one image."
        )
    if images.shape[1] * images.shape[2] > limits.MAX_PIXELS:
        raise UsageError(
            f"The images of {name} are over the limit of {limits.MAX_PIXELS:,} pixels. "
            "Scale them down."
        )
    fix = "Save it as uint8 from 0 to 255, or as floats in [0, 1]."
    if images.dtype.kind not in "buif":
        raise UsageError(f"{name} has type {images.dtype}. {fix}")
    low, high = float(images.min()), float(images.max())
    if not np.isfinite([low, high]).all():
        raise UsageError(f"{name} holds NaN or infinite values. Replace them, or drop those rows.")
    integers = images.dtype.kind in "ui"
    if low < -_ROUNDING or high > (255 if integers else 1 + _ROUNDING):
        raise UsageError(f"{name} holds {images.dtype} from {low:g} to {high:g}. {fix}")
    if integers and high == 1:
        raise UsageError(f"{name} holds only the integers 0 and 1, which are both black. {fix}")
    if integers:
        return images.astype(np.uint8, copy=False)
    result = np.empty(images.shape, np.uint8)
    for start in range(0, len(images), CHUNK):  # in chunks, to make no second copy in floats
        result[start : start + CHUNK] = np.rint(images[start : start + CHUNK] * np.float32(255))
    return result


def _as_labels(array: np.ndarray, count: int, name: str) -> np.ndarray:
    """Integers or strings [count] from a vector, a column or one-hot rows."""
    labels = array
    if array.ndim == 2 and array.shape[1] == 1:
        labels = array[:, 0]
    elif array.ndim == 2 and np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all():
        labels = array.argmax(axis=1)
    if labels.shape != (count,):
        raise UsageError(
            f"{name} has shape {array.shape}, but there are {count:,} images. "
            "Give one label for each image."
        )
    if labels.dtype.kind == "S":
        return np.char.decode(labels, "utf-8", "replace")
    if labels.dtype.kind == "U":
        return labels
    if labels.dtype.kind not in "buif" or not _are_whole(labels):
        raise UsageError(
            f"{name} holds NaN, fractions or other values that name no class. "
            "Use whole numbers or strings."
        )
    return labels.astype(np.int64)


def _are_whole(numbers: np.ndarray) -> bool:
    return bool(np.isfinite(numbers).all() and (numbers % 1 == 0).all())
