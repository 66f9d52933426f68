"""names.csv: the names that a person gives to a run's clusters."""

import re
from pathlib import Path

import pandas as pd

from tf_caps.data.tables.sheets import read_cells
from tf_caps.errors import UsageError
from tf_caps.replacing import write_atomically

NAMES = "names.csv"
_MARK = "\ufeff"  # by which Excel keeps to UTF-8

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_START = r"(?=[=+\-@\t\r])"


def as_cell(text: str) -> str:
    """`text` as a spreadsheet will leave it alone."""
    return re.sub(f"^{_FORMULA_START}", "'", text)


def names_csv(table: pd.DataFrame) -> str:
    """The text of the file, for a table with the columns cluster and name."""
    text = table.assign(name=table["name"].map(as_cell)).to_csv(index=False, lineterminator="\r\n")
    return _MARK + text


def read_names(folder: Path) -> dict[int, str]:
    """The name of each cluster in the run's table, if it has one."""
    return _names_in(_cells(folder / NAMES), folder / NAMES)


def write_name(folder: Path, cluster: int, name: str) -> None:
    """Changes that one cell of the table, which from then on counts as a person's own."""
    cells = _cells(file := folder / NAMES)
    start, header = _header(cells, file)
    numbers, names = (cells.columns[header.index(each)] for each in ("cluster", "name"))
    rows = cells.index[(cells.index > start) & cells[numbers].isin([f"{cluster}", f"{cluster}.0"])]
    if rows.empty:
        cells.loc[(rows := cells.index[-1:] + 1)[0]] = ""
    cells.loc[rows, [numbers, names]] = str(cluster), as_cell(name)
    _names_in(cells, file)
    write_atomically(file, _MARK + cells.to_csv(header=False, index=False, lineterminator="\r\n"))


def _cells(file: Path) -> pd.DataFrame:
    if not file.is_file():
        return pd.DataFrame([["cluster", "name"]])
    try:
        return read_cells(str(file), lambda _: file.read_bytes())
    except UsageError as error:  # no setting names this table's encoding
        raise UsageError(re.sub(r" or \.xlsx, or name.*", ".", str(error))) from None


def _header(cells: pd.DataFrame, file: Path) -> tuple[int, list[str]]:
    """Its line and its cells. A title may stand above it."""
    for line, row in zip(cells.index, cells.to_numpy().tolist(), strict=True):
        header = [cell.lower() for cell in row]
        if header.count("cluster") == header.count("name") == 1:
            return line, header
    raise UsageError(f"{file} needs the columns cluster and name, once each. Mend it.")


def _names_in(cells: pd.DataFrame, file: Path) -> dict[int, str]:
    start, header = _header(cells, file)
    cells = cells[cells.index > start]
    lines = zip(cells.index, cells.to_numpy().tolist(), strict=True)
    names: dict[int, str] = {}
    for line, row in lines:
        cluster, name = row[header.index("cluster")].removesuffix(".0"), row[header.index("name")]
        name = re.sub(f"^'{_FORMULA_START}", "", name)
        if _has_slipped(header, row):
            raise UsageError(
                f"Line {line} of {file} does not fit the columns. Put a name that holds a comma "
                'or a quotation mark in quotation marks, as in "Smith, John" or """".'
            )
        if not cluster.isdecimal() or names.setdefault(int(cluster), name) != name:
            raise UsageError(
                f"Line {line} of {file} has {cluster!r} as a cluster, which is no number or has "
                "two names."
            )
    return names


def _has_slipped(header: list[str], row: list[str]) -> bool:
    """Whether a comma in a name has pushed cells on, or a quotation mark has swallowed lines."""
    return any(
        not column
        or (column in ("examples", "agreeing", "count") and not cell.removesuffix(".0").isdecimal())
        or re.search(r"[\r\n]\d+[,;\t]|^\d+[,;]$", cell)
        for column, cell in zip(header, row, strict=True)
        if cell
    )
