"""What every source hands to the loader: named images that are not yet of one shape."""

import abc
import functools
import hashlib
import itertools
import logging
import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from PIL import Image

from tf_caps.data import summary
from tf_caps.data.holdout import RowOrder
from tf_caps.data.images import pictures
from tf_caps.data.pixel_file import images_at_once
from tf_caps.data.reading import Range
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

Opener = Callable[[], Image.Image]
# Positions in the part [n], and the images [n,H,W,C] that stand there.
Chunk = tuple[Sequence[int], np.ndarray]
Reduced = TypeVar("Reduced")

SAMPLE = 101  # images whose sizes stand for a part
_THREADS = min(4, os.cpu_count() or 1)  # few, because each may hold a full-sized photo


class Part(abc.ABC):
    """The training, validation or test images of a source, any of which may prove unreadable.

    Attributes:
        names: one for each image.
        digests: uint64 [n], by which each image is known again.
        labels: for each image a number, a string or a row of numbers; or None.
        channels: 1 if the images are known to be grey without a look at them, otherwise 3.
        row_order: decides how missing splits are cut out.
        pixel_range: black and white, if its pixels had to be brought to 8 bits.
        left_out: in words, the images and arrays of the source that no part holds.
        other_files: the paths in the source that are not images.
    """

    names: Sequence[str]
    digests: np.ndarray
    labels: np.ndarray | None = None
    channels = 3
    row_order = RowOrder.BY_CLASS
    pixel_range: Range | None = None
    left_out: Sequence[str] = ()
    other_files: Sequence[str] = ()

    @abc.abstractmethod
    def openers(self, enough: int | None = None) -> Iterator[Opener]:
        """For each image, a function that decodes it and may be called from any thread.

        It may give a smaller picture whose shorter side is still `enough`.
        """

    def chunks(self, conversion: pictures.Conversion, skip_unreadable: bool) -> Iterator[Chunk]:
        """The images in order, converted."""
        openers, count = self.openers(conversion.enough), images_at_once(conversion.shape)
        for images in self._decoded(openers, count, conversion.picture, skip_unreadable):
            if images:
                yield list(images), np.stack(list(images.values()))

    def whole_pictures(self, skip_unreadable: bool) -> Iterator[tuple[int, Image.Image]]:
        """The position and the picture of each image, at its own size."""
        for images in self._decoded(self.openers(), _THREADS, lambda own: own, skip_unreadable):
            yield from images.items()

    def sample(self, enough: int | None = None, count: int = SAMPLE) -> Iterable[Opener]:
        """Openers of up to `count` images, spread over the part."""
        return itertools.islice(self.openers(enough), 0, None, -(-len(self.names) // count))

    def sizes(self, enough: int | None = None) -> list[pictures.Size]:
        """(H, W) of the readable images of the `sample`."""
        found = decode_all(self.sample(enough), lambda picture: (picture.height, picture.width))
        return [size for size in found if not isinstance(size, str)]

    def _decoded(
        self,
        openers: Iterator[Opener],
        count: int,
        reduce: Callable[[Image.Image], Reduced],
        skip_unreadable: bool,
    ) -> Iterator[dict[int, Reduced]]:
        """By position, what `reduce` makes of the readable ones among each `count` images."""
        for start in range(0, len(self.names), count):
            results = dict(enumerate(decode_all(itertools.islice(openers, count), reduce), start))
            failures = [f"{self.names[i]} ({r})" for i, r in results.items() if isinstance(r, str)]
            if failures and not skip_unreadable:
                raise UsageError(
                    f"Cannot read {', '.join(failures[:3])}{' and more' * (len(failures) > 3)}. "
                    "Replace or remove such files, or pass --skip-unreadable to leave them out."
                )
            for failure in failures:
                logger.warning("Skipped %s.", failure)
            yield {i: result for i, result in results.items() if not isinstance(result, str)}


class ArrayPart(Part):
    """uint8 `images` [n,H,W,C] that are already in memory."""

    row_order = RowOrder.NEIGHBOURS

    def __init__(self, name: str, images: np.ndarray, labels: np.ndarray | None) -> None:
        self.names = [f"{name}[{row}]" for row in range(len(images))]
        self.digests = digests_of(image.tobytes() for image in images)
        self.images, self.labels = images, labels
        self.channels = 1 if images.shape[-1] == 1 else 3

    def openers(self, enough: int | None = None) -> Iterator[Opener]:
        return (functools.partial(pictures.from_array, image) for image in self.images)

    def chunks(self, conversion: pictures.Conversion, skip_unreadable: bool) -> Iterator[Chunk]:
        count = images_at_once(conversion.shape)
        for start in range(0, len(self.images), count):
            images = conversion.batch(self.images[start : start + count])
            yield range(start, start + len(images)), images


def announce(found: str, parts: Collection[Part], left_out: Sequence[str] = ()) -> None:
    """Says what was `found`, and what the `parts` or their caller left out."""
    notes = [*(note for part in parts for note in part.left_out), *left_out]
    summary.announce(found, notes, [path for part in parts for path in part.other_files])


def digests_of(contents: Iterable[bytes]) -> np.ndarray:
    digests = (hashlib.sha1(each, usedforsecurity=False).digest()[:8] for each in contents)
    return np.frombuffer(b"".join(digests), "<u8")


def decode_all(
    openers: Iterable[Opener], reduce: Callable[[Image.Image], Reduced]
) -> list[Reduced | str]:
    """For each picture, what `reduce` makes of it, or the reason why it is unreadable."""

    def attempt(opener: Opener) -> Reduced | str:
        try:
            return reduce(opener())
        except MemoryError:
            return "too large for the memory that is free"
        except Exception as error:  # damaged files make decoders raise errors of any type
            return getattr(error, "strerror", None) or str(error) or type(error).__name__

    with warnings.catch_warnings(), ThreadPoolExecutor(_THREADS) as pool:
        warnings.filterwarnings("ignore", module=r"PIL\.")  # they name no file; our errors do
        return list(pool.map(attempt, openers))
