"""Trains and scores rows, with the library's own loop, and keeps those that are finished."""

import argparse
import itertools
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from tqdm import tqdm

from experiments.fingerprint import fingerprint
from experiments.table import Row, Scores, Table, markdown
from tf_caps.replacing import replacing, write_atomically
from tf_caps.runs.record import Record
from tf_caps.training.devices import Devices
from tf_caps.training.interrupts import StopRequest
from tf_caps.training.loop import take_steps
from tf_caps.training.preparation import Training, prepared

KEPT = "where finished rows are kept, so that they are not run again"

_TRIAL_STEPS = 60


@dataclass(frozen=True)
class Runner:
    """Each row trains for `steps`, or else for `minutes`, or else for as long as its config says.

    `sources` gives the data that rows name by a flag.
    """

    output: Path
    sources: Mapping[str, str] = field(default_factory=dict)
    steps: int | None = None
    minutes: float | None = None
    split: str = "test"

    @classmethod
    def timed(cls, options: argparse.Namespace) -> Self:
        """From the flags of `add_timed_arguments`."""
        return cls(options.output, {}, options.steps, options.minutes, options.split)

    def table(self, table: Table) -> str:
        """As Markdown."""
        lines = []
        for row in table.rows:
            scores, _ = self.row(table.model, row, more_scores=table.more_scores)
            lines.append([row.name, *(scores.get(column, "") for column in table.columns)])
        return markdown(["run", *table.columns], lines)

    def row(
        self,
        model: str,
        row: Row,
        finish: Callable[[Any, Any], None] | None = None,
        more_scores: Callable[[Any, Any, Scores], Scores] | None = None,
    ) -> tuple[Scores, Path]:
        """The row's scores and the file of its model. `finish` stands in for the family's."""
        record = row.record(model, self.sources, self.split)
        name = fingerprint(record, row.condition, self.steps or self.minutes, self.steps is None)
        file = self.output / f"{name}.json"
        if not file.exists():
            data = record.family.load_data(record.config)
            data = row.condition(data, record.config) if row.condition else data
            steps = self.steps or (self.minutes and _steps_in(60 * self.minutes, record, data))
            with prepared(_for_steps(record, steps), Devices("single"), data) as training:
                scores, trained = _train(training), training.model
                (finish or record.family.finish)(trained, data)
            scores |= record.family.evaluate(trained, data, self.split)
            scores |= more_scores(trained, data, scores) if more_scores else {}
            with replacing(file.with_suffix(".keras")) as partial:
                trained.save(partial)
            write_atomically(file, json.dumps(scores))
        return json.loads(file.read_text()), file.with_suffix(".keras")


def add_timed_arguments(parser: argparse.ArgumentParser, rows: Iterable[str], output: str) -> None:
    """The flags of a comparison in which every row gets the same time."""
    parser.add_argument("data", help="as for train.py")
    parser.add_argument("--rows", nargs="+", choices=rows, default=list(rows), metavar="ROW")
    parser.add_argument("--minutes", type=float, default=15, help="of training, for each run")
    parser.add_argument("--steps", type=int, help="for each run, in place of --minutes")
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--output", type=Path, default=Path(output), help=KEPT)


def _train(training: Training) -> Scores:
    steps, began, spent = training.model.config.steps, time.monotonic(), time.process_time()
    for _ in tqdm(_steps(training), total=steps, unit="step", mininterval=10):
        pass
    minutes, seconds = (time.monotonic() - began) / 60, round(time.process_time() - spent)
    return {"steps": steps, "minutes": minutes, "cpu_seconds": seconds}


def _steps(training: Training) -> Iterator[Any]:
    return take_steps(training.model, training.curriculum, Devices("single"), 0, StopRequest())


def _for_steps(record: Record, steps: float | None) -> Record:
    return replace(record, config=replace(record.config, steps=int(steps or record.config.steps)))


def _steps_in(seconds: float, record: Record, data: Any) -> int:
    """From a short run with all the same phases."""
    with prepared(_for_steps(record, _TRIAL_STEPS), Devices("single"), data) as training:
        moments = [time.monotonic() for _ in _steps(training)]
    # The slowest steps are those that trace a new phase, which a long run does no more often.
    usual = sorted(b - a for a, b in itertools.pairwise(moments))[: -_TRIAL_STEPS // 10]
    return max(round(seconds * len(usual) / sum(usual)), 1)
