"""names.csv: the names that a person gives to a run's clusters."""

import re
from pathlib import Path

import pandas as pd

from tf_caps.data.tables.sheets import read_cells
from tf_caps.errors import UsageError

NAMES = "names.csv"

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_START = r"(?=[=+\-@\t\r])"


def as_cell(text: str) -> str:
    """`text` as a spreadsheet will leave it alone."""
    return re.sub(f"^{_FORMULA_START}", "'", text)


def names_csv(table: pd.DataFrame) -> str:
    """The text of the file, for a table with the columns cluster and name."""
    text = table.assign(name=table["name"].map(as_cell)).to_csv(index=False, lineterminator="\r\n")
    return "\ufeff" + text  # by this mark Excel keeps to UTF-8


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
