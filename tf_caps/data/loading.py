"""From a name or a path to splits of one image shape."""

import difflib
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tf_caps.data import files, holdout, mnist, npz, pictures
from tf_caps.data.parts import ArrayPart, Part
from tf_caps.data.pixel_file import PixelFile
from tf_caps.data.split import ImageData, Split
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

_EMBEDDED = {"mnist-5k": mnist.read_mnist_5k}
_MNIST_TRAINING_ROWS = 60_000
_ARRAY_BLOCK_ROWS = 25  # rows of an array that are held out together


def load_images(
    source: str,
    image_shape: tuple[int, int, int] | None = None,
    max_side: int = 32,
    skip_unreadable: bool = False,
) -> ImageData:
    """Loads a data set and divides it into fixed train, validation and test splits.

    Args:
        source: `mnist-5k`; the path of an IDX folder, an .npz, or a folder or zip of images; or
            the name of an image set in tensorflow-datasets.
        image_shape: (H, W, C) to convert every image to. None takes one channel if all images
            are grey and otherwise three, and the median size, scaled down to fit `max_side`.
        max_side: the longest side of a shape that is taken from the data.
        skip_unreadable: leave out unreadable images with a warning, instead of raising.

    Raises:
        UsageError: the source is missing, damaged, too small or over a limit.
    """
    if max_side < 1:
        raise UsageError(f"The longest side of an image must be at least 1, not {max_side}.")
    path = Path(source).expanduser()
    parts = _read_source(source, path)
    if "train" not in parts:
        raise UsageError(f"{source} has no training images. Add them, or choose other data.")
    class_names = _number_classes(source, parts)
    shape = image_shape or _choose_shape(parts.values(), max_side)
    stored = _store(list(parts.values()), shape, skip_unreadable, drop_colour=image_shape is None)
    splits = dict(zip(parts, stored, strict=True))
    _check_counts(source, splits)

    from_array = isinstance(parts["train"], ArrayPart)
    # Work on MNIST validates on the last rows of its training file, which is shuffled.
    like_mnist = from_array and path.is_dir() and len(splits["train"]) == _MNIST_TRAINING_ROWS
    train, validation, test = holdout.complete(
        splits, block_rows=_ARRAY_BLOCK_ROWS if from_array else 1, validation_is_tail=like_mnist
    )
    return ImageData(source, train, validation, test, class_names)


def load_inputs(
    paths: Sequence[str], image_shape: tuple[int, int, int], skip_unreadable: bool = False
) -> Split:
    """Every image in `paths`, converted to `image_shape` (H, W, C) and without labels.

    A path is an image file, a folder, a zip or an .npz. Paths keep the order given, the files of
    a folder or zip are sorted by path, and arrays keep their rows in order.
    """
    parts: list[Part] = []
    for path in (Path(path).expanduser() for path in paths):
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on some bad paths)
            raise _not_found(path)
        if arrays := _read_arrays(path):
            parts.extend(arrays.values())
        else:
            parts.append(files.list_images(path) if _holds_files(path) else files.single_file(path))
    pixels = PixelFile(_checked(image_shape))
    kept = _decode(parts, pixels, skip_unreadable)
    names = [part.names[i] for part, positions in zip(parts, kept, strict=True) for i in positions]
    if not names:
        raise UsageError("No input image could be read. Give image files, folders or an .npz.")
    return Split(pixels, np.arange(len(names)), names, None)


def _read_source(source: str, path: Path) -> dict[str, Part]:
    if source in _EMBEDDED:
        return _EMBEDDED[source]()
    if not source:
        raise UsageError("The name of the data is empty. Give mnist-5k, a path or a tfds name.")
    if not os.path.exists(path):  # noqa: PTH110
        raise _not_found(path)
    if arrays := _read_arrays(path):
        return arrays
    if _holds_files(path):
        return files.arrange(files.list_images(path))
    raise UsageError(
        f"{source} is not a data set. Give a folder or .zip of images, an .npz, or the folder "
        "that holds the IDX files."
    )


def _read_arrays(path: Path) -> dict[str, Part]:
    """The parts of an IDX folder or an .npz; empty for any other path."""
    if path.is_dir():
        return mnist.read_idx_files(mnist.find_idx_files(path))
    return npz.read_npz(path) if path.suffix.lower() == ".npz" else {}


def _holds_files(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


def _not_found(path: Path) -> UsageError:
    neighbours = [other.name for other in path.parent.glob("*")]
    close = difflib.get_close_matches(path.name, neighbours, n=1)
    hint = f"Did you mean {path.with_name(close[0])}?" if close else "Check the path."
    return UsageError(f"There is no file or folder {path}. {hint}")


def _number_classes(source: str, parts: dict[str, Part]) -> tuple[str, ...] | None:
    """Replaces the parts' labels by indices into the sorted class names, which it returns."""
    labels = [part.labels for part in parts.values() if part.labels is not None]
    if 0 < len(labels) < len(parts):
        bare = " and ".join(name for name, part in parts.items() if part.labels is None)
        logger.warning("Using no labels, because the %s images of %s have none.", bare, source)
    classes = np.unique(np.concatenate(labels)) if len(labels) == len(parts) else np.array([])
    for part in parts.values():
        if part.labels is not None:
            known = len(classes) > 0
            part.labels = (
                np.searchsorted(classes, part.labels.astype(classes.dtype)) if known else None
            )
    return tuple(map(str, classes)) or None


def _choose_shape(parts: Iterable[Part], max_side: int) -> tuple[int, int, int]:
    parts = list(parts)
    sizes = [size for part in parts for size in part.sizes()] or [(max_side, max_side)]
    return (*pictures.common_size(sizes, max_side), max(part.channels for part in parts))


def _checked(shape: tuple[int, int, int]) -> tuple[int, int, int]:
    if len(shape) != 3 or min(shape) < 1 or shape[2] not in (1, 3):
        raise UsageError(f"An image shape is (height, width, 1 or 3 channels), not {shape}.")
    return shape[0], shape[1], shape[2]


def _decode(parts: Sequence[Part], pixels: PixelFile, skip_unreadable: bool) -> list[np.ndarray]:
    """Appends every image to `pixels`. Returns, for each part, the positions that were readable."""
    kept = []
    total = sum(len(part.names) for part in parts)
    with tqdm(desc="Reading images", total=total, disable=None, leave=False, delay=1) as bar:
        for part in parts:
            readable = np.zeros(len(part.names), bool)
            for positions, images in part.chunks(pixels.shape[1:], skip_unreadable):
                pixels.append(images)
                readable[positions] = True
                bar.update(len(images))
            kept.append(np.flatnonzero(readable))
    return kept


def _store(
    parts: Sequence[Part], shape: tuple[int, int, int], skip_unreadable: bool, drop_colour: bool
) -> list[Split]:
    pixels = PixelFile(_checked(shape))
    kept = _decode(parts, pixels, skip_unreadable)
    if drop_colour and shape[2] == 3 and all(map(pictures.are_grey, pixels.chunks())):
        colour, pixels = pixels, PixelFile((*shape[:2], 1))
        for images in colour.chunks():
            pixels.append(pictures.with_channels(images, 1))
    splits, start = [], 0
    for part, positions in zip(parts, kept, strict=True):
        labels = None if part.labels is None else part.labels[positions]
        names = [part.names[i] for i in positions]
        splits.append(Split(pixels, start + np.arange(len(names)), names, labels))
        start += len(names)
    return splits


def _check_counts(source: str, splits: dict[str, Split]) -> None:
    for name, split in splits.items():
        needed = holdout.MIN_IMAGES + 1 - len(splits) if name == "train" else 1
        if len(split) < needed:
            where = source if len(splits) == 1 else f"The {name} part of {source}"
            raise UsageError(
                f"{where} has {len(split)} readable image(s) and needs at least {needed}, so that "
                "training, validation and test each get one. Add more images."
            )
