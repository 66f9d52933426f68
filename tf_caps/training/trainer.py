"""A training from its request to its report."""

import contextlib
import json
import logging
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_caps.errors import TrainingError, UsageError
from tf_caps.layers.policy import layers_of
from tf_caps.models.building import policy_name
from tf_caps.replacing import StrPath
from tf_caps.runs import splits
from tf_caps.runs.data import ARRAYS, ARRAYS_FILE, is_arrays, load_data, write_arrays
from tf_caps.runs.record import Record
from tf_caps.runs.run import CHECKPOINTS, CONFIG, Run, absolute_if_run, claimed, require_free
from tf_caps.training.checkpoints import Checkpoint, Checkpoints
from tf_caps.training.devices import Devices
from tf_caps.training.interrupts import Interrupted, StopRequest
from tf_caps.training.loop import take_steps
from tf_caps.training.memory import require_room_for_batch
from tf_caps.training.preparation import Training, prepared
from tf_caps.training.recorder import record_steps
from tf_caps.training.request import Request
from tf_caps.training.results import write_results
from tf_caps.training.transfer import take_fitting_weights

logger = logging.getLogger(__name__)


def train(
    model: str | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    preset: str | None = None,
    config_file: StrPath | None = None,
    run_dir: StrPath | None = None,
    resume: bool = False,
    init: StrPath | None = None,
    split: str | None = None,
    skip_unreadable: bool = False,
    strategy: str | tf.distribute.Strategy = "single",
    checkpoint_every: float = 60.0,
) -> Run | None:
    """Trains a model and fills a run folder.

    The steps follow Keras's dtype policy, which the run records. It is scored in float32.

    Args:
        model: the name of a family, such as "scae". `resume` with `run_dir` needs none.
        settings: config keys, which override `config_file`, which overrides the preset.
            "data" may be an array of images or a pair of images and labels, which the run keeps.
        preset: "quick" (the default), "cpu" or "paper".
        config_file: a .json or .toml table of config keys.
        run_dir: by default the first free one of runs/MODEL, runs/MODEL-2, ...
        resume: continues `run_dir`, or the last of those folders, with its stored config.
        init: a finished or shipped run, whose weights are the starting point where they fit.
        split: what metrics.json and the report score: "test" (the default) or "validation".
        skip_unreadable: passes over files of the data that cannot be read.
        strategy: "single", "mirrored", "multi_worker" or a `tf.distribute.Strategy`.
        checkpoint_every: the seconds between checkpoints.

    Returns:
        The finished run. Workers other than the chief write nothing and get None.

    Raises:
        UsageError: before the first step, if the request cannot be met.
        TrainingError: if the loss is not finite, memory or a write fails, or a worker is lost.
        Interrupted: after SIGTERM or Ctrl-C, once a checkpoint is written.
    """
    if not checkpoint_every >= 0:
        raise UsageError(f"checkpoint_every is {checkpoint_every}, but it must be 0 or more.")
    given = {
        "preset": preset,
        "split": split,
        "skip_unreadable": skip_unreadable or None,
        "init": None if init is None else absolute_if_run(init),
        "precision": None if policy_name() == "float32" else policy_name(),
    }
    options = {key: value for key, value in given.items() if value is not None}
    devices, settings = Devices(strategy), dict(settings or {})
    with (
        tempfile.TemporaryDirectory() as scratch,
        layers_of("float32"),
        devices.watching_peers(),
        _explaining_lack_of_memory(),
    ):
        if is_arrays(settings.get("data")):
            write_arrays(settings["data"], Path(scratch))
            settings["data"] = ARRAYS
        if devices.is_chief:
            request = Request(model, _as_path(config_file), settings, options)
            return _lead(
                request, _as_path(run_dir), resume, devices, checkpoint_every, Path(scratch)
            )
        _follow(devices, Path(scratch))
        return None


def _lead(
    request: Request,
    path: Path | None,
    resume: bool,
    devices: Devices,
    checkpoint_every: float,
    scratch: Path,
) -> Run:
    if resume:
        run = request.run_to_resume(path)
        path, record = run.path, run.record
        if run.is_complete:
            logger.info("%s is already complete.", path)
            devices.from_chief(b"")
            return run
        split = path / splits.SPLIT
    else:
        record = request.new_record()
        if path is not None:
            require_free(path, *[ARRAYS_FILE] * (record.config.data == ARRAYS))

    require_room_for_batch(record.config)
    devices.from_chief(record.to_json().encode())
    devices.from_chief(split.read_bytes() if resume and split.is_file() else b"")
    data = load_data(record, path if resume else scratch)
    if resume and path is not None:
        data = splits.as_remembered(path, data)
    with prepared(record, devices, data) as training:
        if not resume:
            _take_initial_weights(training)
        # Only now is the folder touched, so a mistake in the request leaves nothing behind.
        with claimed(path, training.record, resume) as run:
            if not resume:
                splits.remember(run.path, data)
                if record.config.data == ARRAYS:
                    shutil.copyfile(scratch / ARRAYS_FILE, run.path / ARRAYS_FILE)
            _fill(run, training, resume, devices, checkpoint_every)
    devices.from_chief()
    return run


def _fill(run: Run, training: Training, resume: bool, devices: Devices, interval: float) -> None:
    record, data, model, curriculum, variables = training
    checkpoints = Checkpoints(run.path / CHECKPOINTS, variables)
    with _saying_what_is_kept(run, checkpoints):
        if resume:
            start = _restore(run, training, checkpoints)
            run.write_record()  # it may be of an older format, or its data may have moved
        else:
            logger.info("Training %s on %s in %s.", record.model, record.config.data, run.path)
            start = Checkpoint.capture(variables)
        devices.from_chief(start.to_bytes())
        with StopRequest() as stop:
            steps = take_steps(model, curriculum, devices, start.step, stop)
            record_steps(steps, run, model.term_names(), start, checkpoints, interval)
        if stop.signal_number:
            raise Interrupted("Interrupted after the last step.", stop.signal_number)
        write_results(run, model, data)


def _follow(devices: Devices, scratch: Path) -> None:
    """Takes the same steps as the chief, which sends the record and the state to start from."""
    if not (table := devices.from_chief()):
        return
    record, split = Record.from_table(json.loads(table)), devices.from_chief()
    data = load_data(record, scratch)
    if split:
        (scratch / splits.SPLIT).write_bytes(split)
        data = splits.as_remembered(scratch, data)
    with prepared(record, devices, data) as training:
        start = Checkpoint.from_bytes(devices.from_chief())
        start.restore(training.variables)
        with StopRequest() as stop:
            for _ in take_steps(training.model, training.curriculum, devices, start.step, stop):
                pass
    devices.from_chief()  # leaving before the chief is done would look like a failure to it


def _take_initial_weights(training: Training) -> None:
    if training.record.options.init is not None:
        take_fitting_weights(training.model, training.record.options.init)


def _restore(run: Run, training: Training, checkpoints: Checkpoints) -> Checkpoint:
    checkpoint = checkpoints.last_good()
    if checkpoint is None:
        logger.warning("%s has no good checkpoint, so it starts again from step 0.", run.path)
        _take_initial_weights(training)
        return Checkpoint.capture(training.variables)
    if not checkpoint.fits(training.variables):
        raise UsageError(
            f"The checkpoints in {run.path} do not fit its {CONFIG} and data. "
            "Undo what was changed since it began, or start a new run."
        )
    logger.info("Resuming %s from its last good checkpoint, at step %d.", run.path, checkpoint.step)
    checkpoint.restore(training.variables)
    return checkpoint


@contextlib.contextmanager
def _saying_what_is_kept(run: Run, checkpoints: Checkpoints) -> Iterator[None]:
    def kept() -> str:
        step = checkpoints.newest_step
        if step is None:
            return "No checkpoint had been written."
        return f"The checkpoint of step {step} is kept."

    resume = f"`train --resume --run-dir={run.path}`"
    try:
        yield
    except Interrupted as error:
        message = f"{error} {kept()}\nContinue with {resume}."
        raise Interrupted(message, error.signal_number) from None
    except TrainingError as error:
        advice = "A new run with a lower learning rate or another seed may stay finite."
        raise TrainingError(f"{error}\n{kept()} {advice}") from None
    except OSError as error:
        raise TrainingError(
            f"Cannot write in {run.path}: {error.strerror or error}.\n"
            f"{kept()} Make room or mend the cause, then continue with {resume}."
        ) from error


@contextlib.contextmanager
def _explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, tf.errors.ResourceExhaustedError) as error:
        advice = "Lower batch_size, the size of the images or the size of the model."
        raise TrainingError(f"Training ran out of memory. {advice}") from error


def _as_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
