"""The cells of a text table or a workbook, before any meaning is given to them."""

import io
import logging
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from tf_caps.data import limits
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".xlsx", ".txt")

_SEPARATORS = ",;\t"
_SAMPLE_LINES = 100
_NOT_TEXT = (
    "is not {} text. Save it as CSV UTF-8 or .xlsx, or name its encoding, as in "
    "--set table_encoding=cp1252 or utf-16."
)

Rows = list[list[str]]


def read_cells(
    path: str,
    read: Callable[[str], bytes],
    spaced: bool = False,
    encoding: str = "utf-8",
    is_wanted: Callable[[Rows], bool] = bool,
) -> pd.DataFrame:
    """Trimmed strings, indexed by row number from 1, without the rows and columns that are blank.

    Args:
        path: a text file with `,` `;` or tabs between its cells, or an .xlsx.
        read: fetches the bytes at a path.
        spaced: any run of white space parts the cells of a text file.
        encoding: of a text file.
        is_wanted: chooses among the sheets of a workbook.
    """
    not_text = _NOT_TEXT.format(encoding.upper())
    try:
        content = read(path)
        if path.lower().endswith(".xlsx"):
            cells = _read_workbook(path, content, is_wanted)
        elif "\0" in (text := content.decode(encoding).removeprefix("\ufeff")):
            raise _Refusal(not_text)
        else:
            cells = _read_text(text, spaced)
    except UnicodeError as error:
        raise UsageError(f"{path} {not_text}") from error
    except _Refusal as refusal:
        raise UsageError(f"{path} {refusal}") from None
    except Exception as error:  # damaged files make parsers raise errors of any type
        reason = getattr(error, "strerror", None) or str(error).strip()
        raise UsageError(
            f"Cannot read the table {path} ({reason}). Mend it, or save it again as CSV."
        ) from error
    cells = _tidy(cells)
    if cells.empty:
        raise UsageError(f"The table {path} is empty. Fill it in, or remove it.")
    return cells


class _Refusal(Exception):
    """What is wrong and how to mend it, in words that follow the file's name."""


def _check_size(rows: int, columns: int) -> None:
    if rows > limits.MAX_TABLE_ROWS or rows * columns > limits.MAX_TABLE_CELLS:
        raise _Refusal(
            f"is over the limit of {limits.MAX_TABLE_ROWS:,} rows or {limits.MAX_TABLE_CELLS:,} "
            "cells for one table. Remove the rows and columns that you do not need."
        )


def _read_text(text: str, spaced: bool) -> pd.DataFrame:
    _check_size(max(text.count("\n"), text.count("\r")), 1)
    if spaced:
        return _parsed(text, r"\s+")
    sample = "\n".join(list(filter(str.strip, text.splitlines()))[:_SAMPLE_LINES])

    # A title or a decimal comma may hold another separator, but not on every line. The sniffer
    # of pandas sees only the first line, so it tries each separator instead.
    def rows_and_cells(separator: str) -> tuple[int, int]:
        try:
            parted = _parsed(sample, separator).iloc[:, 1:] != ""
        except pd.errors.ParserError:  # the sample ends within a quoted cell
            return sum(separator in line for line in sample.splitlines()), 0
        return parted.any(axis=1).sum(), parted.sum().sum()

    return _parsed(text, max(_SEPARATORS, key=rows_and_cells))


def _parsed(text: str, separator: str) -> pd.DataFrame:
    """Rows may differ in length."""
    lines = text.splitlines()
    width = 1 + max((len(re.findall(separator, line)) for line in lines), default=0)
    _check_size(len(lines), width)
    return pd.read_csv(
        io.StringIO(text),
        sep=separator,
        names=range(width),
        dtype=object,
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )


def _read_workbook(path: str, content: bytes, is_wanted: Callable[[Rows], bool]) -> pd.DataFrame:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_FILE_BYTES:
            raise _Refusal(f"unpacks to over {limits.MAX_FILE_BYTES // 2**20} MiB. Save it as CSV.")
        sheets = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
        has_formulas = any(re.search(rb"<(\w+:)?f[ >]", sheet) for sheet in sheets)
    found = dict(_sheets(content, as_values=True))
    wanted = [title for title, rows in found.items() if is_wanted(rows)] or list(found)
    if len(wanted) > 1:
        raise _Refusal(f"has tables on the sheets {', '.join(wanted)}. Hide or remove all but one.")
    if not wanted:
        return pd.DataFrame()
    if others := [title for title in found if title not in wanted]:
        logger.warning("Left out the sheets %s of %s.", ", ".join(others), path)
    cells = pd.DataFrame(found[wanted[0]], dtype=object)
    if has_formulas:
        written = dict(_sheets(content, as_values=False))[wanted[0]]
        _require_saved_values(cells, pd.DataFrame(written, dtype=object))
    return cells


def _sheets(content: bytes, as_values: bool) -> Iterator[tuple[str, Rows]]:
    """The visible ones that hold more than a page of notes."""
    import openpyxl  # slow to import, and seldom needed

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which play no part
        book: Any = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=as_values)
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                continue
            # pandas would fill the whole rectangle before its size could be checked.
            sheet.reset_dimensions()
            rows, width = [], 0
            for row in sheet.iter_rows(values_only=True):
                rows.append(["" if cell is None else str(cell) for cell in row])
                width = max(width, len(row))
                _check_size(len(rows), width)
            if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
                yield sheet.title, [row + [""] * (width - len(row)) for row in rows]


def _require_saved_values(cells: pd.DataFrame, written: pd.DataFrame) -> None:
    """A program that writes formulas saves no values for them. One formula may well give ""."""
    for column, values in cells.items():
        is_formula = written[column].str.startswith("=")
        if is_formula.any() and (values[is_formula] == "").all():
            header = "".join(values[values != ""].head(1)) or f"number {int(str(column)) + 1}"
            raise _Refusal(
                f"has formulas with no saved values in its column {header}. "
                "Open it in a spreadsheet and save it again."
            )


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    def trimmed(column: pd.Series) -> pd.Series:
        codes, spellings = pd.factorize(column)
        return pd.Series(pd.Index(map(_trim, spellings), dtype=object)[codes], dtype=object)

    cells = pd.DataFrame({key: trimmed(column) for key, column in cells.items()})
    cells.index += 1
    filled = cells.to_numpy() != ""
    return cells.loc[filled.any(axis=1), filled.any(axis=0)]


def _trim(cell: str) -> str:
    """Without outer spaces, or the single quotes that MATLAB puts around text."""
    cell = cell.strip()
    if "://" in cell:  # a spreadsheet swallows the first quote and keeps the last
        return cell.strip("'")
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell
