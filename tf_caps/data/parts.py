"""What every source hands to the loader: named images that are not yet of one shape."""

import abc
import itertools
import logging
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from PIL import Image

from tf_caps.data import pictures
from tf_caps.data.holdout import RowOrder
from tf_caps.data.pixel_file import CHUNK
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

Opener = Callable[[], Image.Image]
# Positions in the part [n], and the uint8 images [n,H,W,C] that stand there.
Chunk = tuple[Sequence[int], np.ndarray]
Reduced = TypeVar("Reduced")

SAMPLE = 101  # images whose sizes stand for a part
_THREADS = min(4, os.cpu_count() or 1)  # few, because each may hold a full-sized photo


class Part(abc.ABC):
    """The training, validation or test images of a source.

    Attributes:
        names: one for each image.
        labels: one number or string for each image, or None.
        channels: 1 if the images are known to be grey without a look at them, otherwise 3.
        row_order: decides how missing splits are cut out.
    """

    names: Sequence[str]
    labels: np.ndarray | None
    channels: int
    row_order: RowOrder

    @abc.abstractmethod
    def sizes(self) -> list[pictures.Size]:
        """(H, W) of up to `SAMPLE` readable images."""

    @abc.abstractmethod
    def chunks(self, shape: tuple[int, int, int], skip_unreadable: bool) -> Iterator[Chunk]:
        """The images in order, converted to `shape`."""


class ArrayPart(Part):
    """uint8 images [n,H,W,C] that are already in memory."""

    row_order = RowOrder.NEIGHBOURS

    def __init__(self, name: str, images: np.ndarray, labels: np.ndarray | None) -> None:
        self.names = [f"{name}[{row}]" for row in range(len(images))]
        self.labels = labels
        self.channels = 1 if images.shape[-1] == 1 else 3
        self._images = images

    def sizes(self) -> list[pictures.Size]:
        count, height, width, _ = self._images.shape
        return [(height, width)] * min(count, SAMPLE)

    def chunks(self, shape: tuple[int, int, int], skip_unreadable: bool) -> Iterator[Chunk]:
        for start in range(0, len(self._images), CHUNK):
            images = self._images[start : start + CHUNK]
            if images.shape[1:3] == shape[:2]:
                images = pictures.with_channels(images, shape[2])
            else:
                images = np.stack([pictures.fit(pictures.from_array(i), shape) for i in images])
            yield range(start, start + len(images)), images


class EncodedPart(Part):
    """Images that are decoded one at a time, any of which may prove unreadable."""

    channels = 3
    row_order = RowOrder.BY_CLASS

    @abc.abstractmethod
    def openers(self) -> Iterator[Opener]:
        """For each image, a function that decodes it and may be called from any thread."""

    def sample(self) -> Iterable[Opener]:
        """Openers of up to `SAMPLE` images, spread over the part."""
        return itertools.islice(self.openers(), 0, None, -(-len(self.names) // SAMPLE))

    def sizes(self) -> list[pictures.Size]:
        found = decode_all(self.sample(), lambda picture: np.array(picture.size[::-1]))
        return [(size[0], size[1]) for size in found if not isinstance(size, str)]

    def chunks(self, shape: tuple[int, int, int], skip_unreadable: bool) -> Iterator[Chunk]:
        openers = self.openers()
        for start in range(0, len(self.names), CHUNK):
            results = decode_all(
                itertools.islice(openers, CHUNK), lambda picture: pictures.fit(picture, shape)
            )
            images, failures = {}, []
            for position, result in enumerate(results, start):
                if isinstance(result, str):
                    failures.append(f"{self.names[position]} ({result})")
                else:
                    images[position] = result
            if failures and not skip_unreadable:
                raise UsageError(
                    f"Cannot read {', '.join(failures[:3])}{' and more' * (len(failures) > 3)}. "
                    "Replace or remove such files, or pass --skip-unreadable to leave them out."
                )
            for failure in failures:
                logger.warning("Skipped %s.", failure)
            if images:
                yield list(images), np.stack(list(images.values()))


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
