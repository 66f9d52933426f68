"""CSV and .npy files that are written a few rows at a time."""

import csv
import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from tf_caps.runs.names import as_cell


def open_csv(path: Path) -> TextIO:
    # A file name that is not valid UTF-8 reaches us with lone surrogates.
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def append_csv(table: pd.DataFrame, file: TextIO, header: bool) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    texts = table.select_dtypes(exclude=["number", "bool"]).map(as_cell)
    # Python's writer quotes a carriage return only if that ends its lines.
    has_return = texts.map(lambda cell: "\r" in cell).any(axis=None)
    table.assign(**texts).rename(columns=as_cell).to_csv(
        file,
        index=False,
        header=header,
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL,
    )


class GrowingArray:
    """An .npy file of float32 rows."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._rows = file, 0

    def append(self, rows: Iterable[np.ndarray]) -> None:
        block = np.array(list(rows), "<f4")
        self._rows += len(block)
        # NumPy leaves room in a header for the number of rows to grow.
        header = {"descr": "<f4", "fortran_order": False, "shape": (self._rows, block.shape[1])}
        self._file.seek(0)
        npy.write_array_header_1_0(self._file, header)
        self._file.seek(0, os.SEEK_END)
        self._file.write(block.tobytes())
