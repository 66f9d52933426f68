"""The run folder: finding it, claiming it for a training and loading its model."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import filelock

from tf_caps import migrations
from tf_caps.errors import TrainingError, UsageError
from tf_caps.models.base import ConfiguredModel
from tf_caps.models.family import Metrics
from tf_caps.replacing import LEDGER, StrPath, numbered, remove_partial_files, write_atomically
from tf_caps.runs import locations
from tf_caps.runs.data import ARRAYS, ARRAYS_FILE
from tf_caps.runs.names import NAMES, read_names
from tf_caps.runs.record import Record
from tf_caps.runs.settings import read_settings
from tf_caps.runs.splits import SPLIT

PRETRAINED = Path(__file__).parent.parent / "pretrained"
RUNS = Path("runs")

CONFIG = "config.json"
CHECKPOINTS = "checkpoints"
HISTORY = "history.csv"
TENSORBOARD = "tensorboard"
MODEL = "model.keras"
METRICS = "metrics.json"
FIGURES = "figures"
REPORT = "report.html"
_LOCK = ".lock"
_FIRST_FILES = (CONFIG, SPLIT, HISTORY)  # written before the first step


@dataclass(frozen=True)
class Run:
    """A run folder, and the `record` of its config.json: `model`, `config` and `options`."""

    path: Path
    record: Record

    @classmethod
    def open(cls, run: StrPath) -> Self:
        """Opens the folder `run`, or else the run that ships under that name."""
        path = Path(run).expanduser()
        if not (path / CONFIG).is_file():
            shipped = {file.parent.name: file.parent for file in PRETRAINED.glob(f"*/{CONFIG}")}
            if str(run) not in shipped:
                cause = f"it has no {CONFIG}" if path.is_dir() else "there is no such folder"
                names = f", or one of: {', '.join(sorted(shipped))}" if shipped else ""
                raise UsageError(
                    f"{run} is not a run: {cause}. Give a folder made by `train`{names}."
                )
            path = shipped[str(run)]
        table = read_settings(path / CONFIG)
        try:
            return cls(path, Record.from_table(locations.found(table, path)))
        except UsageError as error:
            raise UsageError(f"Cannot use {path / CONFIG}. {error}") from None

    def __fspath__(self) -> str:
        """Lets a run stand wherever its path may."""
        return str(self.path)

    @property
    def is_complete(self) -> bool:
        return all((self.path / name).is_file() for name in (MODEL, METRICS, REPORT))

    @property
    def is_shipped(self) -> bool:
        return self.path.resolve().parent == PRETRAINED.resolve()

    @property
    def predates_ledger(self) -> bool:
        """Whether nothing tells if its report and figures are still as they were written."""
        is_older = migrations.predates_ledger(read_settings(self.path / CONFIG))
        return is_older and not (self.path / FIGURES / LEDGER).exists()

    @property
    def metrics(self) -> Metrics:
        """The scores in metrics.json."""
        if not (self.path / METRICS).is_file():
            raise self._unfinished(METRICS)
        return read_settings(self.path / METRICS)

    def load_model(self, with_names: bool = True) -> ConfiguredModel[Any]:
        """The trained model, not compiled.

        It is built from config.json and takes only numbers from model.keras, so nothing in that
        archive can name code to run.
        """
        file = self.path / MODEL
        if not file.is_file():
            raise self._unfinished(MODEL)
        model = self.record.family.build_model(self.record.config)
        try:
            model.load_weights(file)
        except Exception as error:  # zipfile, h5py and Keras each raise their own kinds
            raise UsageError(
                f"{file} is damaged or does not match {CONFIG}. Copy the run again, or delete "
                "that file and rebuild it from the last checkpoint with `train --resume`."
            ) from error
        names = read_names(self.path) if with_names else {}
        if (last := max(names, default=-1)) >= getattr(model.config, "num_clusters", last + 1):
            raise UsageError(
                f"{self.path / NAMES} names cluster {last}, which this run lacks. Mend it."
            )
        model.cluster_names = MappingProxyType(names)
        model.attach(self.path)
        return model

    def write_record(self) -> None:
        """Writes config.json, in today's format and without any private path."""
        keys = (*self.record.config.paths, "init")
        table = locations.hidden(json.loads(self.record.to_json()), keys, self.path)
        write_atomically(self.path / CONFIG, json.dumps(table, indent=2) + "\n")

    def _unfinished(self, name: str) -> UsageError:
        return UsageError(
            f"{self.path} has no {name}: its training did not finish. "
            f"Finish it with `train --resume --run-dir={self.path}`."
        )


def absolute_if_run(run: StrPath) -> str:
    """Makes a run's path hold in any working directory, and leaves a name as it is."""
    path = Path(run).expanduser()
    return str(path.resolve() if (path / CONFIG).is_file() else run)


def is_part_of_a_run(path: Path) -> bool:
    """Whether a run, in whose folder `path` lies, keeps a table or a page under that name."""
    real = Path(os.path.realpath(path))
    is_kept = real.name.lower() in (CONFIG, METRICS, NAMES, HISTORY, REPORT)
    return is_kept and all((real.parent / name).is_file() for name in (CONFIG, MODEL))


def metrics_json(metrics: Metrics) -> str:
    """Strict JSON, in which a score that is not finite is null."""
    loose = json.dumps(metrics, default=lambda array: array.tolist())
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2) + "\n"


def latest_default_folder(model: str) -> Path:
    """The highest numbered of runs/MODEL, runs/MODEL-2, ... that holds a run."""
    found = {}
    for file in RUNS.glob(f"*/{CONFIG}"):
        if match := re.fullmatch(rf"{re.escape(model)}(?:-(\d+))?", file.parent.name):
            found[int(match[1] or 1)] = file.parent
    return found[max(found)] if found else RUNS / model


def require_free(path: Path, *others: str) -> None:
    """Raises if a new run in `path` would overwrite anything."""
    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file. Give a folder as --run-dir.")
    if (path / CONFIG).exists():
        raise UsageError(
            f"{path} already holds a run. Add --resume to continue it, or give another --run-dir."
        )
    for name in (
        *_FIRST_FILES,
        TENSORBOARD,
        CHECKPOINTS,
        MODEL,
        METRICS,
        FIGURES,
        REPORT,
        NAMES,
        *others,
    ):
        if (path / name).exists():
            raise UsageError(f"Training would overwrite {path / name}. Give another --run-dir.")


@contextlib.contextmanager
def claimed(path: Path | None, record: Record, resume: bool) -> Iterator[Run]:
    """Keeps other trainings out of a folder, which by default is the next free one in runs/."""
    is_new_folder = path is None or not path.exists()
    with contextlib.ExitStack() as stack:
        try:
            path = path or _new_default_folder(record.model)
            path.mkdir(parents=True, exist_ok=True)
            # The system drops the lock when its process dies, so none is ever stale.
            stack.enter_context(filelock.FileLock(path / _LOCK, timeout=0))
            if resume:
                for folder in (path, path / CHECKPOINTS, path / FIGURES):
                    remove_partial_files(folder)
            else:
                require_free(path)
                Run(path, record).write_record()
        except filelock.Timeout:
            raise UsageError(
                f"Another process is training in {path}. Stop it, or give another --run-dir."
            ) from None
        except OSError as error:
            raise UsageError(
                f"Cannot write in {path or RUNS}: {error.strerror}. Give another --run-dir."
            ) from None
        try:
            yield Run(path, record)
        except TrainingError:
            raise
        except Exception:
            # Some mistakes show only when the first step is traced. The mended command must not
            # find its folder taken.
            if not resume and not (path / CHECKPOINTS).exists():
                if record.config.data == ARRAYS:
                    (path / ARRAYS_FILE).unlink(missing_ok=True)
                _undo_start(path, is_new_folder)
            raise


def _undo_start(path: Path, is_new_folder: bool) -> None:
    shutil.rmtree(path / TENSORBOARD, ignore_errors=True)
    for name in (*_FIRST_FILES, _LOCK):
        (path / name).unlink(missing_ok=True)
    if is_new_folder and not any(path.iterdir()):
        path.rmdir()


def _new_default_folder(model: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    names = numbered(model)
    while True:
        path = RUNS / next(names)
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            return path
