"""From a name or a path to splits of one image shape."""

import itertools
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import numpy as np
from PIL import Image
from tqdm import tqdm

from tf_caps.data import holdout, limits, summary
from tf_caps.data.images import pictures, sources
from tf_caps.data.images.parts import Opener, Part, announce, decode_all
from tf_caps.data.images.pictures import Conversion, Stretch
from tf_caps.data.pixel_file import PixelFile
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.data.split import ImageData, Split
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

_NONE_READ = "No input image could be read. Give image files, folders or an .npz."


def load_images(
    source: str,
    image_shape: tuple[int, int, int] | None = None,
    max_side: int = 32,
    skip_unreadable: bool = False,
    reading: Reading | None = None,
) -> ImageData:
    """Loads a data set and divides it into fixed train, validation and test splits.

    Args:
        source: `mnist-5k`; the path of an IDX folder, an .npz, or a folder or zip of images; or
            the name of an image set in tensorflow-datasets.
        image_shape: (H, W, C) to convert every image to. None takes one channel if all images
            are grey and otherwise three, and the median size, scaled down to fit `max_side`.
        max_side: the longest side of a shape that is taken from the data.
        skip_unreadable: leave out unreadable images with a warning, instead of raising.
        reading: decides where the files can be read in two ways.

    Raises:
        UsageError: the source is missing, damaged, too small or over a limit.
    """
    parts = read_parts(source, max_side, reading or DEFAULT)
    return stretched(source, parts, image_shape, max_side, skip_unreadable)


def load_inputs(
    paths: Sequence[str], image_shape: tuple[int, int, int], skip_unreadable: bool = False
) -> Split:
    """Every image in `paths`, converted to `image_shape` (H, W, C) and without labels.

    A path is an image file, a folder, a zip or an .npz. Paths keep the order given, the files of
    a folder or zip are sorted by path, and arrays keep their rows in order.
    """
    return converted(input_parts(paths), Stretch(image_shape), skip_unreadable)


def input_parts(paths: Sequence[str], reading: Reading = DEFAULT) -> list[Part]:
    """The images at `paths`, not yet decoded. Says what it found."""
    parts = [part for path in paths for part in sources.read_input(path, reading)]
    count = sum(len(part.names) for part in parts)
    place = str(paths[0]) if len(paths) == 1 else f"{len(paths):,} paths"
    announce(
        f"{count:,} image{'s' * (count != 1)} in {'this folder' if place == '.' else place}", parts
    )
    return parts


def converted(parts: Sequence[Part], conversion: Conversion, skip_unreadable: bool) -> Split:
    """As `load_inputs`, with any `conversion`."""
    images, _ = _decode(parts, conversion, skip_unreadable)
    if not len(images):
        raise UsageError(_NONE_READ)
    return images


def read_pictures(parts: Sequence[Part], skip_unreadable: bool) -> Iterator[tuple[str, np.ndarray]]:
    """As `converted`, but one name and picture at a time, at the picture's own size."""
    is_empty = True
    total = sum(len(part.names) for part in parts)
    named = (
        (part.names[i], np.asarray(each))
        for part in parts
        for i, each in part.whole_pictures(skip_unreadable)
    )
    for pair in tqdm(named, total=total, unit="picture", disable=None, leave=False, delay=1):
        is_empty = False
        yield pair
    if is_empty:
        raise UsageError(_NONE_READ)


def read_parts(source: str, max_side: int, reading: Reading = DEFAULT) -> dict[str, Part]:
    if max_side < 1:
        raise UsageError(f"The longest side of an image must be at least 1, not {max_side}.")
    parts = sources.read_data_set(source, reading)
    if "train" not in parts:
        raise UsageError(f"{source} has no training images. Add them, or choose other data.")
    return parts


def stretched(
    source: str,
    parts: dict[str, Part],
    image_shape: tuple[int, int, int] | None,
    max_side: int,
    skip_unreadable: bool,
) -> ImageData:
    """`load_images`, for `parts` that are already read."""
    stretch = Stretch(image_shape or choose_shape(parts.values(), max_side))
    drop_colour = image_shape is None
    return divided(source, parts, lambda each: store(each, stretch, skip_unreadable, drop_colour))


def divided(
    source: str, parts: dict[str, Part], decode: Callable[[list[Part]], list[Split]]
) -> ImageData:
    """The three splits of `source`, whose `parts` are turned into images by `decode`."""
    class_names, unused = _number_classes(parts)
    given = dict(zip(parts, decode(list(parts.values())), strict=True))
    splits = holdout.complete(source, given, parts["train"].row_order)
    found = f"{holdout.in_words('images', source, splits, given)}; "
    found += summary.listed(class_names, "classes")
    if class_names and (bare := [name for name, part in parts.items() if part.labels is None]):
        logger.warning("The %s images of %s are unlabelled.", " and ".join(bare), source)
    announce(found, parts.values(), unused)
    train, validation, test = splits.values()
    return ImageData(
        source, train, validation, test, class_names, pixel_range=parts["train"].pixel_range
    )


def _number_classes(parts: dict[str, Part]) -> tuple[tuple[str, ...] | None, list[str]]:
    """Replaces the parts' labels by indices into the class names. Also says which it drops."""
    spelled = {
        name: list(map(str, part.labels.tolist()))
        for name, part in parts.items()
        if part.labels is not None
    }
    names = sorted(set().union(*spelled.values()), key=_numbers_first)
    index = {name: i for i, name in enumerate(names)}
    is_labelled = "train" in spelled and len(names) > 1
    for name, part in parts.items():
        is_kept = is_labelled and name in spelled
        part.labels = (
            np.array([index[each] for each in spelled[name]], np.int64) if is_kept else None
        )
    if is_labelled:
        return tuple(names), []
    return None, [f"the {name} labels, as training has none" for name in spelled if len(names) > 1]


def _numbers_first(name: str) -> tuple[float, str]:
    return int(name) if name.removeprefix("-").isdecimal() else np.inf, name


def choose_shape(parts: Collection[Part], max_side: int) -> tuple[int, int, int]:
    # With nothing readable any size will do: decoding goes on to name the files.
    sizes = [size for part in parts for size in part.sizes(max_side)] or [(max_side, max_side)]
    return (*pictures.common_size(sizes, max_side), max(part.channels for part in parts))


def _checked(shape: tuple[int, int, int]) -> tuple[int, int, int]:
    if len(shape) != 3 or min(shape) < 1 or shape[2] not in (1, 3):
        raise UsageError(f"An image shape is (height, width, 1 or 3 channels), not {shape}.")
    limits.check_pixels(shape[1], shape[0])
    return shape[0], shape[1], shape[2]


def store(
    parts: Sequence[Part], conversion: Conversion, skip_unreadable: bool, drop_colour: bool = False
) -> list[Split]:
    """Decodes the parts into one file, and returns a split for each."""
    images, kept = _decode(parts, conversion, skip_unreadable, drop_colour)
    splits, start = [], 0
    for part, positions in zip(parts, kept, strict=True):
        splits.append(images.subset(start + np.arange(len(positions))))
        splits[-1].labels = None if part.labels is None else part.labels[positions]
        splits[-1].digests = part.digests[positions]
        start += len(positions)
    return splits


def _decode(
    parts: Sequence[Part], conversion: Conversion, skip_unreadable: bool, drop_colour: bool = False
) -> tuple[Split, list[np.ndarray]]:
    """Every readable image, and for each part the positions of those."""
    pixels, kept = PixelFile(_checked(conversion.shape), conversion.dtype), []
    total = sum(len(part.names) for part in parts)
    pixels.require_room(total)
    with tqdm(desc="Reading images", total=total, disable=None, leave=False, delay=1) as bar:
        for part in parts:
            readable = np.zeros(len(part.names), bool)
            for positions, images in part.chunks(conversion, skip_unreadable):
                pixels.append(images)
                readable[positions] = True
                bar.update(len(images))
            kept.append(np.flatnonzero(readable))
    if drop_colour and pixels.shape[3] == 3 and all(map(pictures.are_grey, pixels.chunks())):
        colour, pixels = pixels, PixelFile((*pixels.shape[1:3], 1))
        for images in colour.chunks():
            pixels.append(pictures.with_channels(images, 1))

    names = [part.names[i] for part, rows in zip(parts, kept, strict=True) for i in rows.tolist()]
    originals = None if isinstance(conversion, Stretch) else partial(_read_again, parts, kept)
    return Split(pixels, np.arange(len(names)), names, None, originals), kept


def _read_again(
    parts: Sequence[Part], kept: Sequence[np.ndarray], rows: np.ndarray
) -> Iterator[Image.Image]:
    """The pictures at `rows` among those `kept`. One that can no longer be read is blank."""
    openers: dict[int, tuple[str, Opener]] = {}
    start = 0
    for part, positions in zip(parts, kept, strict=True):
        wanted = {positions[row - start]: row for row in rows if 0 <= row - start < len(positions)}
        # One pass, since a part may only be readable in order.
        in_order = enumerate(itertools.islice(part.openers(), max(wanted, default=-1) + 1))
        openers |= {wanted[i]: (part.names[i], opener) for i, opener in in_order if i in wanted}
        start += len(positions)
    for name, opener in map(openers.__getitem__, rows):
        (picture,) = decode_all([opener], lambda picture: picture)
        if isinstance(picture, str):
            logger.warning("Cannot read %s again (%s), so it is shown blank.", name, picture)
            picture = Image.new("L", (2, 2), "grey")
        yield picture
