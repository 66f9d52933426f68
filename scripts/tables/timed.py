"""Trainings that each get the same time, and tables of their scores."""

import argparse
import hashlib
import itertools
import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
from tqdm import tqdm

from tf_caps.models.family import Family
from tf_caps.training.devices import Devices
from tf_caps.training.files import replacing, write_atomically
from tf_caps.training.interrupts import StopRequest
from tf_caps.training.loop import take_steps

Scores = dict[str, Any]

_TRIAL_STEPS = 60


def add_arguments(parser: argparse.ArgumentParser, rows: Sequence[str], output: str) -> None:
    parser.add_argument("data", help="as for train.py")
    parser.add_argument("--rows", nargs="+", choices=rows, default=list(rows), metavar="ROW")
    parser.add_argument("--minutes", type=float, default=15, help="of training, for each run")
    parser.add_argument("--steps", type=int, help="for each run, in place of --minutes")
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path(output),
        help="where finished runs are kept, so that they are not run again",
    )


def measured(
    family: Family[Any, Any, Any],
    config: Any,
    data: Any,
    options: argparse.Namespace,
    finish: Callable[[Any], None] | None = None,
) -> tuple[Scores, Path]:
    """The scores of `config`, trained for as long as `options` say, and its model's file."""
    request = config, options.steps or float(options.minutes), options.split
    path = options.output / f"{hashlib.sha256(repr(request).encode()).hexdigest()[:16]}.json"
    if not path.exists():
        steps = options.steps or _steps_in(60 * options.minutes, family, config, data)
        model, training = start_training(family, replace(config, steps=steps), data)
        start = time.monotonic()
        for _ in tqdm(training, total=steps, unit="step", mininterval=10):
            pass
        scores: Scores = {"steps": steps, "minutes": (time.monotonic() - start) / 60}
        if finish:
            finish(model)
        with replacing(path.with_suffix(".keras")) as partial:
            model.save(partial)
        write_atomically(path, json.dumps(scores | family.evaluate(model, data, options.split)))
    return json.loads(path.read_text()), path.with_suffix(".keras")


def start_training(
    family: Family[Any, Any, Any], config: Any, data: Any
) -> tuple[Any, Iterator[Any]]:
    """A model and the steps that train it, as train.py takes them but without checkpoints."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(config.seed)
    model = family.build_model(config)
    model.compile()
    curriculum = family.curriculum(model, data)
    return model, take_steps(model, curriculum, Devices("single"), 0, StopRequest())


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _steps_in(seconds: float, family: Family[Any, Any, Any], config: Any, data: Any) -> int:
    """From a short run with all the same phases."""
    _, training = start_training(family, replace(config, steps=_TRIAL_STEPS), data)
    lengths = sorted(b - a for a, b in itertools.pairwise(time.monotonic() for _ in training))
    # The slowest steps are those that trace a new phase, which a long run does no more often.
    usual = lengths[: -_TRIAL_STEPS // 10]
    return max(round(seconds * len(usual) / sum(usual)), 1)
