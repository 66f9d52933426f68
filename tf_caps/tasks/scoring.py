"""Scores a finished run anew, as numbers or as a report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tf_caps.models.family import Metrics
from tf_caps.runs.files import StrPath
from tf_caps.runs.record import Record
from tf_caps.runs.run import REPORT, Run
from tf_caps.training.results import write_report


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
    write_report(Run(opened.path, record), model, loaded, metrics, folder)
    return folder / REPORT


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
