"""Writes a trained model's answers as a table."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tf_caps.errors import UsageError
from tf_caps.models.family import PredictRequest
from tf_caps.models.settings import typed_settings
from tf_caps.runs.files import StrPath, replacing, write_atomically
from tf_caps.runs.names import NAMES
from tf_caps.runs.run import CONFIG, HISTORY, METRICS, Run

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_START = r"^(?=[=+\-@\t\r])"


def predict(
    run: StrPath,
    inputs: Sequence[StrPath],
    output: StrPath,
    skip_unreadable: bool = False,
    invert: bool = False,
    settings: Mapping[str, Any] | None = None,
    overlay: StrPath | None = None,
) -> int:
    """Writes a CSV table with a row for each input, and returns the number of rows.

    `output` is replaced only once the table is whole. Text that a spreadsheet would run as a
    formula gets an apostrophe in front. `invert` swaps dark and light in the inputs, and
    `settings` are those that the model's family declares for predicting.

    A model that locates objects writes a row for each, or COCO JSON if `output` ends in .json. It
    draws them on copies of the pictures in the folder `overlay`.
    """
    path = Path(output).expanduser()
    opened = Run.open(run)
    family, suffix = opened.record.family, path.suffix.lower()
    suffixes = (".csv", ".json") if family.locates_objects else (".csv",)
    if suffix not in suffixes or path.is_dir():
        endings = " or ".join(suffixes)
        raise UsageError(f"Cannot write the table to {path}. Give a file that ends in {endings}.")
    if overlay is not None and not family.locates_objects:
        raise UsageError("This model locates no objects to draw. Drop --overlay, or use gcae.")
    if path.resolve() in ((opened.path / name).resolve() for name in (CONFIG, METRICS, NAMES)):
        raise UsageError(f"{path} is a part of the run. Give another --output.")
    if path.resolve() == (opened.path / HISTORY).resolve():
        raise UsageError(f"{path} is the run's training history. Give another --output.")
    typed = typed_settings(family.predict_settings, settings or {})
    family.predict_settings(**typed)  # it checks its values, before any input is read
    names = [str(Path(name).expanduser()) for name in inputs]
    folder = None if overlay is None else Path(overlay).expanduser()
    request = PredictRequest(names, path, skip_unreadable, invert, typed, folder)
    if suffix == ".json":
        found = family.coco(opened.load_model(), request)
        write_atomically(path, json.dumps(found))
        return len(found["annotations"])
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
