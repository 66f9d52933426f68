"""An .npy file that is written a few rows at a time."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from tf_caps.runs.files import replacing
from tf_caps.tasks.outputs import MARK


@contextlib.contextmanager
def writing(path: Path | None) -> Iterator[Callable[[Iterable[np.ndarray]], object]]:
    """Yields a function that appends float32 rows. Without a `path`, it does nothing."""
    if path is None:
        yield list
        return
    shape = [0, 0]
    with replacing(path) as partial, partial.open("wb") as file:

        def write_header() -> None:
            # NumPy leaves room in a header for the number of rows to grow.
            file.seek(0)
            npy.write_array_header_1_0(
                file, {"descr": "<f4", "fortran_order": False, "shape": tuple(shape)}
            )
            file.seek(0, 2)

        def append(rows: Iterable[np.ndarray]) -> None:
            block = np.array(list(rows), "<f4")
            shape[:] = shape[0] + len(block), block.shape[1]
            write_header()
            file.write(block.tobytes())

        yield append
        file.write(MARK)  # readers stop at the end of the array
