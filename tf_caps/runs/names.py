"""names.csv: the names that a person gives to a run's clusters."""

import re
from pathlib import Path

import pandas as pd

from tf_caps.data.tables.sheets import read_cells
from tf_caps.errors import UsageError
from tf_caps.runs.files import write_atomically

NAMES = "names.csv"

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_START = r"(?=[=+\-@\t\r])"
_COLUMNS = ["cluster", "name", "examples", "agreeing", "suggested"]


def as_cell(text: str) -> str:
    """`text` as a spreadsheet will leave it alone."""
    return re.sub(f"^{_FORMULA_START}", "'", text)


def write_names(folder: Path, table: pd.DataFrame) -> None:
    """The last column repeats the names, by which an edit of them can be told."""
    names = table["name"].map(as_cell)
    text = table.assign(name=names, suggested=names)[_COLUMNS].to_csv(
        index=False, lineterminator="\r\n"
    )
    write_atomically(folder / NAMES, "\ufeff" + text)  # by this mark Excel keeps to UTF-8


def is_as_written(file: Path) -> bool:
    try:
        table = pd.read_csv(file, dtype=str, keep_default_na=False)
    except (OSError, ValueError):
        return False
    return list(table) == _COLUMNS and table["name"].equals(table["suggested"])


def read_names(folder: Path) -> dict[int, str]:
    """The name of each cluster in the run's table, if it has one."""
    file = folder / NAMES
    if not file.is_file():
        return {}
    try:
        rows = read_cells(str(file), lambda _: file.read_bytes()).to_numpy().tolist()
    except UsageError as error:  # no setting names this table's encoding
        raise UsageError(re.sub(r" or \.xlsx, or name.*", ".", str(error))) from None
    header, *rows = [row for row in rows if any(row[1:]) or row[0].isdecimal()] or [[]]
    header = [cell.lower() for cell in header]
    if not {"cluster", "name"} <= set(header):
        raise UsageError(f"{file} needs the columns cluster and name. Mend or remove it.")
    names: dict[int, str] = {}
    for row in rows:
        cluster, name = row[header.index("cluster")].removesuffix(".0"), row[header.index("name")]
        name = re.sub(f"^'{_FORMULA_START}", "", name)
        if not cluster.isdecimal() or names.setdefault(int(cluster), name) != name:
            raise UsageError(
                f"{file} has {cluster!r} as a cluster, which is no number or has two names."
            )
    return names
