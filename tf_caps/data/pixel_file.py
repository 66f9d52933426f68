"""Decoded images, kept on disk so that memory does not grow with a data set."""

import math
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator

import numpy as np

from tf_caps.errors import UsageError

CHUNK = 256  # images that are held in memory at one time

_VALUES_AT_ONCE = 2**24


def images_at_once(shape: tuple[int, ...]) -> int:
    return min(CHUNK, _VALUES_AT_ONCE // math.prod(shape) + 1)


class PixelFile:
    """A growing array [n,H,W,C] in a nameless file, which even a killed process frees.

    Threads can share it, and unlike a memory map it leaves no pages counted against the process.
    """

    def __init__(
        self, image_shape: tuple[int, int, int], dtype: type[np.generic] = np.uint8
    ) -> None:
        self.shape = (0, *image_shape)
        self.dtype = np.dtype(dtype)
        self._image_bytes = math.prod(image_shape) * self.dtype.itemsize
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close).atexit = False  # tf.data may still be reading

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        images = np.empty((len(rows), *self.shape[1:]), self.dtype)
        with self._lock:
            for row, image in zip(rows.tolist(), images, strict=True):
                self._file.seek(row * self._image_bytes)
                self._file.readinto(image.data)
        return images

    def require_room(self, count: int) -> None:
        """Refuses `count` images that the disk cannot hold."""
        needed, folder = count * self._image_bytes, tempfile.gettempdir()
        if needed > shutil.disk_usage(folder).free:
            raise UsageError(
                f"{count:,} images of shape {self.shape[1:]} take {needed / 2**30:.1f} GiB, more "
                f"than is free in {folder}. Use a smaller size, or set TMPDIR to another folder."
            )

    def append(self, images: np.ndarray) -> None:
        """Adds images [n,H,W,C] of its `dtype` at the end."""
        unwritten = memoryview(images.tobytes())
        try:
            self._file.seek(len(self) * self._image_bytes)
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            raise UsageError(
                f"Cannot keep the decoded images in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space there, or set TMPDIR to another folder."
            ) from error
        self.shape = (len(self) + len(images), *self.shape[1:])

    def chunks(self) -> Iterator[np.ndarray]:
        """All images in order, a few at a time."""
        count = images_at_once(self.shape[1:])
        for start in range(0, len(self), count):
            yield self[np.arange(start, min(start + count, len(self)))]
