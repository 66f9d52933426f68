"""Checks that versions of one computation agree, and times them."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from experiments.benchmark.memory import peak_megabytes
from experiments.benchmark.table import Row
from tf_caps.ops.backend import Backend

Version = Callable[[], Any]

# The back end of each version, and whether XLA compiles it.
BACKENDS: dict[str, tuple[Backend, bool]] = {
    "fused": ("fused", False),
    "reference, graph": ("reference", False),
    "reference, XLA": ("reference", True),
}

_ROUNDS = 5
_SECONDS_A_TURN = 0.3


class DisagreementError(RuntimeError):
    """Two versions compute different things, so their times cannot be compared."""


def require_agreement(results: Mapping[str, Any], tolerance: float) -> None:
    """Raises unless each array of each nest is near its twin in the first nest.

    `tolerance` bounds the norm of a difference, as a share of the norm of that twin.
    """
    (first, expected), *others = results.items()
    for name, actual in others:
        pairs = zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True)
        for number, (one, twin) in enumerate((np.asarray(a), np.asarray(b)) for a, b in pairs):
            error = np.linalg.norm(one - twin) if one.shape == twin.shape else np.inf
            if not error <= tolerance * np.linalg.norm(twin):
                raise DisagreementError(
                    f"{name} and {first} differ by {error:.3g} in output {number}, whose norm is "
                    f"{np.linalg.norm(twin):.3g}."
                )


def compare(versions: Mapping[str, Version], small: bool = False) -> list[Row]:
    """Times versions in turns, so that a slow spell of the machine falls on all of them."""
    for version in versions.values():
        version()  # traces and compiles
    peaks = {name: peak_megabytes(version) for name, version in versions.items()}
    times: dict[str, list[float]] = {name: [] for name in versions}
    for _ in range(_ROUNDS):
        for name, version in versions.items():
            times[name] += _turn(version, 0 if small else _SECONDS_A_TURN)

    rows: list[Row] = []
    for name, milliseconds in times.items():
        lower, median, upper = np.percentile(milliseconds, [25, 50, 75]).tolist()
        ratio = median / rows[0].median_ms if rows else 1.0
        rows.append(Row(name, median, lower, upper, len(milliseconds), peaks[name], ratio))
    return rows


def _turn(version: Version, seconds: float) -> list[float]:
    """The milliseconds of as many calls as start within `seconds`, and of one at least."""
    marks = [time.perf_counter()]
    while len(marks) == 1 or marks[-1] - marks[0] < seconds:
        version()
        marks.append(time.perf_counter())
    return (1000 * np.diff(marks)).tolist()
