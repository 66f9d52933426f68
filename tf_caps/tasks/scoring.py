"""Scores a finished run anew, as numbers or as a report."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tf_caps.errors import UsageError
from tf_caps.models.config import with_reading
from tf_caps.models.family import Metrics, NoSettings
from tf_caps.models.settings import typed_settings
from tf_caps.replacing import StrPath, Writer
from tf_caps.runs import splits
from tf_caps.runs.data import load_data
from tf_caps.runs.record import Record
from tf_caps.runs.run import REPORT, Run, is_part_of_a_run
from tf_caps.training.results import write_report


def evaluate(
    run: StrPath,
    data: StrPath | None = None,
    split: str = "test",
    skip_unreadable: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Metrics:
    """Scores a run on a split of its own data or of `data`. The run is not changed.

    `settings` say how to read the files, as `table_encoding` does.
    """
    opened = Run.open(run)
    record = _with_data(opened.record, data, split, skip_unreadable, settings)
    model = opened.load_model()
    return splits.scores(record.family, model, _load(opened, record, data is None), split)


def visualize(
    run: StrPath,
    output: StrPath | None = None,
    data: StrPath | None = None,
    split: str | None = None,
    skip_unreadable: bool = False,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Path:
    """Draws report.html and figures/ anew, and returns the path of the page.

    They go in the folder `output`. By default that is the run's own, or NAME-report if the run is
    shipped or `data` is given. `data` and `split` default to those of the training. Without
    `overwrite`, only files that are still as we wrote them are replaced.
    """
    opened = Run.open(run)
    split = split or opened.record.options.split
    record = _with_data(opened.record, data, split, skip_unreadable, settings)
    if output is None:
        in_place = data is None and not opened.is_shipped
        output = opened.path if in_place else f"{opened.path.resolve().name}-report"
    folder = Path(output).expanduser()
    is_own_folder = folder.resolve() == opened.path.resolve()
    if not is_own_folder and is_part_of_a_run(folder / REPORT):
        raise UsageError(f"{folder} holds another run. Give another --output.")
    writer = Writer(overwrite or (is_own_folder and opened.predates_ledger))
    writer.check(folder / REPORT)
    model, loaded = opened.load_model(), _load(opened, record, data is None)
    metrics = splits.scores(record.family, model, loaded, split)
    write_report(Run(opened.path, record), model, loaded, metrics, folder, writer)
    return folder / REPORT


def _with_data(
    record: Record,
    data: StrPath | None,
    split: str,
    skip_unreadable: bool,
    settings: Mapping[str, Any] | None,
) -> Record:
    given = dict(settings or {})
    config = record.config
    if data is None:
        record.require_data()
    else:
        config = replace(config, data=str(Path(data).expanduser()))
        if not record.data_has_moved and Path(config.data).resolve() != Path(record.config.data):
            record = replace(record, options=replace(record.options, format_1_data=False))
    config, others = with_reading(config, given)
    typed_settings(NoSettings, others)
    skip = skip_unreadable or (data is None and record.options.skip_unreadable)
    return Record(record.model, config, replace(record.options, split=split, skip_unreadable=skip))


def _load(run: Run, record: Record, is_own: bool) -> Any:
    return splits.as_remembered(run.path, load_data(record, run.path), is_own)
