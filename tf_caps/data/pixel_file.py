"""Decoded images, kept on disk so that memory does not grow with a data set."""

import math
import os
import tempfile
import weakref
from collections.abc import Iterator

import numpy as np

from tf_caps.errors import UsageError

CHUNK = 256  # images that are held in memory at one time


class PixelFile:
    """A growing array [n,H,W,C] in a nameless file, which even a killed process frees.

    Reads use `pread`: threads can share it, and unlike a memory map it leaves no pages counted
    against the process.
    """

    def __init__(
        self, image_shape: tuple[int, int, int], dtype: type[np.generic] = np.uint8
    ) -> None:
        self.shape = (0, *image_shape)
        self.dtype = np.dtype(dtype)
        self._image_bytes = math.prod(image_shape) * self.dtype.itemsize
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close).atexit = False  # tf.data may still be reading

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        descriptor, size = self._file.fileno(), self._image_bytes
        content = b"".join([os.pread(descriptor, size, row * size) for row in rows.tolist()])
        return np.frombuffer(content, self.dtype).reshape(len(rows), *self.shape[1:])

    def append(self, images: np.ndarray) -> None:
        """Adds images [n,H,W,C] of its `dtype` at the end."""
        unwritten = memoryview(images.tobytes())
        try:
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
        for start in range(0, len(self), CHUNK):
            yield self[np.arange(start, min(start + CHUNK, len(self)))]
