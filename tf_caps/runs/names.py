"""names.csv: the names that a person gives to a run's clusters."""

from pathlib import Path

from tf_caps.data.tables.sheets import read_cells
from tf_caps.errors import UsageError

NAMES = "names.csv"


def read_names(folder: Path) -> dict[int, str]:
    """The name of each cluster in the run's table, if it has one."""
    file = folder / NAMES
    if not file.is_file():
        return {}
    rows = read_cells(str(file), lambda _: file.read_bytes()).to_numpy().tolist()
    header, *rows = [row for row in rows if any(row[1:]) or row[0].isdecimal()] or [[]]
    header = [cell.lower() for cell in header]
    if not {"cluster", "name"} <= set(header):
        raise UsageError(f"{file} needs the columns cluster and name. Mend or remove it.")
    names: dict[int, str] = {}
    for row in rows:
        cluster, name = row[header.index("cluster")].removesuffix(".0"), row[header.index("name")]
        if not cluster.isdecimal() or names.setdefault(int(cluster), name) != name:
            raise UsageError(
                f"{file} has {cluster!r} as a cluster, which is no number or has two names."
            )
    return names
