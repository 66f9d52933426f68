"""Images and labels in NumPy's arrays, whatever they are called and however they are laid out."""

import logging
import re
from collections.abc import Mapping

import numpy as np

from tf_caps.data import limits
from tf_caps.data.images import layout, levels
from tf_caps.data.images.parts import ArrayPart, Part
from tf_caps.data.pixel_file import CHUNK
from tf_caps.data.reading import Range, Reading
from tf_caps.data.split import SPLIT_NAMES
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

_IMAGE_WORDS = {"x", "image", "images", "img", "imgs", "data", "inputs"}
_LABEL_WORDS = {"y", "label", "labels", "target", "targets", "class", "classes"}
_USUAL_KEYS = re.compile(r"x(_(train|test|val|valid|validation))?|images", re.I)
_CHANNELS = (1, 3, 4)


def parts_of(arrays: Mapping[str, np.ndarray], source: str, reading: Reading) -> dict[str, Part]:
    """The parts that the `arrays` of `source` make. The first names those that are left over."""
    keys = _choose_keys(arrays, source)
    stacks = {key: _stacked(arrays[key], f"{key} in {source}", reading) for key, _ in keys.values()}
    found = {key: levels.extremes(stack, f"{key} in {source}") for key, stack in stacks.items()}
    deep = {stacks[key].dtype for key in found if not _is_8_bit(stacks[key], found[key])}
    scaled = [key for key in found if stacks[key].dtype in deep]
    pixel_range = levels.choose_range([found[key] for key in scaled], reading.pixel_range)

    parts: dict[str, Part] = {}
    for split, (key, labels_key) in keys.items():
        labels = None
        if labels_key is not None:
            labels = _as_labels(arrays[labels_key], len(stacks[key]), f"{labels_key} in {source}")
        name = source if len(keys) == 1 else f"{source}:{key}"
        parts[split] = ArrayPart(
            name, _as_bytes(stacks[key], pixel_range if key in scaled else None), labels
        )
        parts[split].pixel_range = pixel_range
    if unused := [key for key in arrays if not any(key in pair for pair in keys.values())]:
        next(iter(parts.values())).left_out = [f"the arrays {', '.join(unused)}"]
    return parts


def _choose_keys(
    arrays: Mapping[str, np.ndarray], source: str
) -> dict[str, tuple[str, str | None]]:
    """For each split, the key of its images and that of its labels."""
    if len(arrays) == 1:
        return {layout.split_named(key)[0] or "train": (key, None) for key in arrays}
    chosen = {}
    for split, keys in _by_split(arrays).items():
        stacks = [key for key in keys if arrays[key].ndim > 2]
        images = _called(stacks, _IMAGE_WORDS) or stacks or _called(keys, _IMAGE_WORDS)
        if len(images) > 1 and not _USUAL_KEYS.fullmatch(images[0]):
            raise UsageError(
                f"Both {images[0]} and {images[1]} in {source} could be the {split} images. "
                "Save the images as x_train, with y_train, x_test and y_test if you have them."
            )
        if images:
            others = [key for key in keys if key not in (*stacks, images[0])]
            fitting = [key for key in others if _could_label(arrays[key], arrays[images[0]])]
            labels = _called(others, _LABEL_WORDS) or (fitting if len(fitting) == 1 else [])
            chosen[split] = images[0], next(iter(labels), None)
    if not chosen:
        raise UsageError(
            f"{source} has no images; it holds {', '.join(list(arrays)[:8]) or 'nothing'}. "
            "Save the images as x_train, with y_train, x_test and y_test if you have them."
        )
    return chosen


def _by_split(arrays: Mapping[str, np.ndarray]) -> dict[str, list[str]]:
    split_of = {key: layout.split_named(key)[0] or "train" for key in arrays}
    if all(re.fullmatch(r"arr_\d+", key) for key in arrays):  # as `np.savez(file, x, y)` names them
        for is_stack in (True, False):
            alike = [key for key in arrays if (arrays[key].ndim > 2) == is_stack]
            if len(alike) == 2 and len(arrays) == 4:
                split_of[alike[1]] = "test"
    # A key that names its split comes before one that does not.
    ranked = sorted(arrays, key=lambda key: not layout.split_named(key)[0])
    return {split: [key for key in ranked if split_of[key] == split] for split in SPLIT_NAMES}


def _called(keys: list[str], words: set[str]) -> list[str]:
    """The keys with one of `words`, the plainest first."""
    own = {key: layout.split_named(key)[1].split() for key in keys}
    return sorted((key for key in keys if words.intersection(own[key])), key=lambda k: len(own[k]))


def _could_label(labels: np.ndarray, images: np.ndarray) -> bool:
    """Names and numbers of the rows are all different, and classes are not."""
    if labels.ndim != 1 or len(labels) != len(images) or len(np.unique(labels)) == len(labels):
        return False
    return labels.dtype.kind in "SU" or (labels.dtype.kind in "buif" and _are_whole(labels))


def _stacked(array: np.ndarray, name: str, reading: Reading) -> np.ndarray:
    """[n,H,W,C]"""
    # Three axes that end in 1 or 3 are a single image, not a stack of very narrow ones.
    is_grey = array.ndim == 3 and (array.shape[-1] not in (1, 3) or array.size == 1)
    images = array[..., None] if is_grey else array
    if array.ndim == 4 and array.shape[1] in _CHANNELS:
        axis = reading.channel_axis
        if array.shape[3] not in _CHANNELS or axis == "first":
            images = np.moveaxis(array, 1, 3)
        elif axis == "auto" and array.shape[1:3] != (1, 1):
            logger.warning(
                "%s has shape %s, and its last axis is taken for the channels. "
                "The setting channel_axis=first takes the second.",
                *(name, array.shape),
            )
    if images.ndim != 4 or images.shape[-1] not in _CHANNELS or images.size == 0:
        raise UsageError(
            f"{name} has shape {array.shape}. Reshape it to [n,H,W], or to [n,H,W,C] or "
            "[n,C,H,W] with 1, 3 or 4 channels, with at least one image."
        )
    limits.check_pixels(images.shape[2], images.shape[1])
    if images.dtype.kind not in "buif":
        raise UsageError(f"{name} has type {images.dtype}. Save it as uint8 or as floats.")
    return images.astype(np.uint8) * np.uint8(255) if images.dtype == bool else images


def _is_8_bit(stack: np.ndarray, found: levels.Extremes) -> bool:
    """Whole numbers up to 255 need no range, unless 1 is the brightest or 16 bits hold them."""
    is_small = found.are_whole and found.low >= 0 and found.high <= 255 and found.high != 1
    return is_small and stack.dtype.itemsize != 2


def _as_bytes(images: np.ndarray, pixel_range: Range | None) -> np.ndarray:
    if pixel_range is None:
        return images.astype(np.uint8, copy=False)
    result = np.empty(images.shape, np.uint8)
    for start in range(0, len(images), CHUNK):  # in chunks, to make no second copy in floats
        result[start : start + CHUNK] = levels.to_bytes(images[start : start + CHUNK], pixel_range)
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
