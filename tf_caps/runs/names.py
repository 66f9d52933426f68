"""names.csv: the names that a person gives to a run's clusters."""

from pathlib import Path

import pandas as pd

from tf_caps.errors import UsageError

NAMES = "names.csv"


def read_names(folder: Path) -> dict[int, str]:
    """The name of each cluster in the run's table, if it has one."""
    file = folder / NAMES
    if not file.is_file():
        return {}
    try:
        table = pd.read_csv(
            file, sep=None, engine="python", dtype=str, encoding="utf-8-sig", na_filter=False
        )
        table = table.rename(columns=lambda name: name.strip().lower())
        table = table[table["cluster"] != ""]
        return dict(zip(table["cluster"].astype(int), table["name"], strict=True))
    except Exception as error:  # pandas, csv and the codec each raise their own kinds
        raise UsageError(
            f"Cannot read {file} ({error}). Save it as a CSV file in UTF-8 with the columns "
            "cluster and name."
        ) from error
