"""Writes a trained model's answers as a table."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tf_caps.errors import UsageError
from tf_caps.models.family import PredictRequest
from tf_caps.models.settings import typed_settings
from tf_caps.runs.files import StrPath, replacing
from tf_caps.runs.run import HISTORY, Run

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_START = r"^(?=[=+\-@\t\r])"


def predict(
    run: StrPath,
    inputs: Sequence[StrPath],
    output: StrPath,
    skip_unreadable: bool = False,
    invert: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> int:
    """Writes a CSV table with a row for each input, and returns the number of rows.

    `output` is replaced only once the table is whole. Text that a spreadsheet would run as a
    formula gets an apostrophe in front. `invert` swaps dark and light in the inputs, and
    `settings` are those that the model's family declares for predicting.
    """
    path = Path(output).expanduser()
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise UsageError(f"Cannot write the table to {path}. Give a file that ends in .csv.")
    opened = Run.open(run)
    if path.resolve() == (opened.path / HISTORY).resolve():
        raise UsageError(f"{path} is the run's training history. Give another --output.")
    family = opened.record.family
    typed = typed_settings(family.predict_settings, settings or {})
    family.predict_settings(**typed)  # it checks its values, before any input is read
    names = [str(Path(name).expanduser()) for name in inputs]
    request = PredictRequest(names, path, skip_unreadable, invert, typed)
    rows = 0
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        for piece in family.predict(opened.load_model(), request):
            _as_text(piece).to_csv(file, index=False, header=file.tell() == 0)
            rows += len(piece)
    return rows


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    texts = table.select_dtypes(exclude=["number", "bool"])
    table = table.assign(**texts.replace(_FORMULA_START, "'", regex=True))
    return table.rename(columns=lambda name: re.sub(_FORMULA_START, "'", name))
