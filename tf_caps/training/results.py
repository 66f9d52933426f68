"""What is made from a trained model: scores, the report and predictions."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from tf_caps.errors import UsageError
from tf_caps.models.base import ConfiguredModel
from tf_caps.models.family import Metrics, PredictRequest
from tf_caps.report.page import loss_curves, render_page
from tf_caps.training.files import StrPath, replacing, write_atomically
from tf_caps.training.history import log_figures, read_history
from tf_caps.training.record import Record
from tf_caps.training.run import FIGURES, HISTORY, METRICS, MODEL, REPORT, Run, metrics_json
from tf_caps.training.settings import typed_settings

logger = logging.getLogger(__name__)

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_START = r"^(?=[=+\-@\t\r])"


def write_results(run: Run, trained: ConfiguredModel[Any], data: Any) -> None:
    """Completes `run` with model.keras, metrics.json, figures/ and report.html."""
    logger.info("Scoring the model and drawing the report.")
    family = run.record.family
    # A copy has no optimiser to swell the file, and is tied to no strategy.
    model = family.build_model(run.record.config)
    model.set_weights(trained.get_weights())
    family.finish(model, data)
    with replacing(run.path / MODEL) as partial:
        model.save(partial)
    metrics = family.evaluate(model, data, run.record.options.split)
    write_atomically(run.path / METRICS, metrics_json(metrics))
    _write_report(run, model, data, metrics, run.path)


def evaluate(
    run: StrPath, data: StrPath | None = None, split: str = "test", skip_unreadable: bool = False
) -> Metrics:
    """Scores a run on a split of its own data or of `data`. The run is not changed."""
    opened = Run.open(run)
    record = _with_data(opened.record, data, split, skip_unreadable)
    model = opened.load_model()
    return record.family.evaluate(model, _load_data(record), split)


def visualize(
    run: StrPath,
    output: StrPath | None = None,
    data: StrPath | None = None,
    split: str | None = None,
    skip_unreadable: bool = False,
) -> Path:
    """Draws report.html and figures/ anew, and returns the path of the page.

    They go in the folder `output`. By default that is the run's own, or NAME-report if the run is
    shipped or `data` is given. `data` and `split` default to those of the training.
    """
    opened = Run.open(run)
    record = _with_data(opened.record, data, split or opened.record.options.split, skip_unreadable)
    if output is None:
        in_place = data is None and not opened.is_shipped
        output = opened.path if in_place else f"{opened.path.resolve().name}-report"
    model, loaded = opened.load_model(), _load_data(record)
    metrics = record.family.evaluate(model, loaded, record.options.split)
    folder = Path(output).expanduser()
    _write_report(Run(opened.path, record), model, loaded, metrics, folder)
    return folder / REPORT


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


def _with_data(record: Record, data: StrPath | None, split: str, skip_unreadable: bool) -> Record:
    config = record.config
    if data is not None:
        config = replace(config, data=str(Path(data).expanduser()))
    else:
        record.require_data()
    skip = skip_unreadable or (data is None and record.options.skip_unreadable)
    return Record(record.model, config, replace(record.options, split=split, skip_unreadable=skip))


def _load_data(record: Record) -> Any:
    return record.family.load_data(record.config, record.options.skip_unreadable)


def _write_report(
    run: Run, model: ConfiguredModel[Any], data: Any, metrics: Metrics, folder: Path
) -> None:
    record = run.record
    report = record.family.report(model, data, record.options.split, metrics)
    if (history := read_history(run.path)) is not None:
        report = replace(report, pictures=[*report.pictures, loss_curves(history)])
    page = render_page(report, {"model": record.model, **asdict(record.config)})
    for name, png in page.figures.items():
        write_atomically(folder / FIGURES / f"{name}.png", png)
    if folder == run.path:
        log_figures(folder, page.figures, record.config.steps)
    write_atomically(folder / REPORT, page.html)
    logger.info("%s", report.summary)
