"""Completes a training: the model that is kept, its scores and its report."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tf_caps.models.base import ConfiguredModel
from tf_caps.models.config import last_name
from tf_caps.models.family import Metrics, Transcriber
from tf_caps.replacing import Writer, replacing, write_atomically
from tf_caps.report.page import loss_curves, render_page
from tf_caps.runs import splits
from tf_caps.runs.names import NAMES, names_csv
from tf_caps.runs.run import FIGURES, METRICS, MODEL, REPORT, Run, metrics_json
from tf_caps.training.history import log_figures, read_history

logger = logging.getLogger(__name__)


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
    if isinstance(family, Transcriber) and not (run.path / NAMES).exists():
        Writer().write(run.path / NAMES, names_csv(family.names_table(model)))
    metrics = splits.scores(family, model, data, run.record.options.split)
    write_atomically(run.path / METRICS, metrics_json(metrics))
    write_report(run, model, data, metrics, run.path, Writer(overwrite=True))


def write_report(
    run: Run,
    model: ConfiguredModel[Any],
    data: Any,
    metrics: Metrics,
    folder: Path,
    writer: Writer,
) -> None:
    """Writes report.html and figures/ in `folder`, or none of them if one may not be replaced."""
    record = run.record
    own, model.config = model.config, model.config.without_private_paths()  # reports are shared
    try:
        shown = replace(data, name=last_name(data.name))
        report = record.family.report(model, shown, record.options.split, metrics)
    finally:
        model.config = own
    if (history := read_history(run.path)) is not None:
        report = replace(report, pictures=[*report.pictures, loss_curves(history)])
    page = render_page(
        report, {"model": record.model, **asdict(record.config.without_private_paths())}
    )
    for name in page.figures:
        writer.check(folder / FIGURES / f"{name}.png")
    for name, png in page.figures.items():
        writer.write(folder / FIGURES / f"{name}.png", png)
    if folder == run.path:
        log_figures(folder, page.figures, record.config.steps)
    writer.write(folder / REPORT, page.html)
    logger.info("%s", report.summary)
    if report.verdict:
        logger.info("%s", report.verdict)
