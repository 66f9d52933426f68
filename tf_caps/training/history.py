"""The loss terms over time, in history.csv and for TensorBoard, which also gets the figures."""

import contextlib
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import tensorflow as tf
from PIL import Image

from tf_caps.replacing import write_atomically
from tf_caps.runs.run import HISTORY, TENSORBOARD

_FIGURES_SUFFIX = ".figures"


def read_history(folder: Path) -> pd.DataFrame | None:
    """The whole rows of a run's history.csv, or None if it has none."""
    try:
        content = (folder / HISTORY).read_bytes()
        # A killed process or a full disk can leave half a line.
        whole_lines = io.BytesIO(content[: content.rfind(b"\n") + 1])
        table = pd.read_csv(whole_lines, on_bad_lines="skip")
        table = table.apply(pd.to_numeric, errors="coerce").dropna().astype({"step": int})
    except (FileNotFoundError, KeyError, ValueError):
        return None
    return None if table.empty else table


class History:
    """Writes rows of the means of the terms over the steps since the row before."""

    def __init__(self, folder: Path, names: Sequence[str], start: int) -> None:
        """Keeps the rows up to step `start`; later ones are of steps that will be taken again."""
        self._file = folder / HISTORY
        self._names = names
        self._pending: dict[str, list[float]] = defaultdict(list)

        columns = ["step", "seconds", *names]
        old = read_history(folder)
        kept = pd.DataFrame() if old is None else old[old["step"] <= start]
        kept = kept.reindex(columns=columns)
        write_atomically(self._file, kept.to_csv(index=False, lineterminator="\n"))

        for events in (folder / TENSORBOARD).glob("events.out.tfevents.*"):
            events.unlink()
        with _as_os_error():
            self._events = tf.summary.create_file_writer(str(folder / TENSORBOARD))
        for row in kept.to_dict("records"):
            self._write_event(row["step"], row)

    def add(self, terms: Mapping[str, float]) -> None:
        for name, value in terms.items():
            self._pending[name].append(value)

    def write_row(self, step: int, seconds: float) -> None:
        if not self._pending:
            return
        means = {name: sum(values) / len(values) for name, values in self._pending.items()}
        self._pending.clear()
        cells = [str(step), f"{seconds:.2f}", *(f"{means[name]:.7g}" for name in self._names)]
        with self._file.open("a", newline="") as file:
            file.write(",".join(cells) + "\n")
        self._write_event(step, means)

    def close(self) -> None:
        with contextlib.suppress(tf.errors.OpError):  # `write_row` has reported it
            self._events.close()

    def _write_event(self, step: int, means: Mapping[str, float]) -> None:
        values = [{"tag": name, "simple_value": means[name]} for name in self._names]
        _write_values(self._events, values, step)


def log_figures(folder: Path, figures: Mapping[str, bytes], step: int) -> None:
    """Gives TensorBoard the PNG files `figures` as figures/NAME, in place of any earlier ones."""
    values = []
    for name, png in figures.items():
        width, height = Image.open(io.BytesIO(png)).size
        image = {"width": width, "height": height, "encoded_image_string": png}
        values.append({"tag": f"figures/{name}", "image": image})
    for events in (folder / TENSORBOARD).glob(f"*{_FIGURES_SUFFIX}"):
        events.unlink()
    with _as_os_error():
        log = tf.summary.create_file_writer(
            str(folder / TENSORBOARD), filename_suffix=_FIGURES_SUFFIX
        )
        with contextlib.closing(log):
            _write_values(log, values, step)


def _write_values(log: tf.summary.SummaryWriter, values: list[dict[str, Any]], step: int) -> None:
    # One op for them all: `tf.summary.scalar` for each term would cost as much as a small step.
    summary = tf.compat.v1.Summary(value=values).SerializeToString()
    with _as_os_error(), log.as_default():
        tf.summary.experimental.write_raw_pb(summary, step)


@contextlib.contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        raise OSError(0, "TensorBoard's log could not be written") from error
