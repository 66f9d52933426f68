"""What the chief shows and writes while the steps are taken."""

import contextlib
import sys
import time
from collections.abc import Iterable, Mapping, Sequence

from tqdm import tqdm

from tf_caps.runs.run import Run
from tf_caps.training.checkpoints import Checkpoint, Checkpoints
from tf_caps.training.history import History
from tf_caps.training.interrupts import Interrupted

_HISTORY_ROWS = 200
_MOST_STEPS_PER_ROW = 100


def record_steps(
    steps: Iterable[tuple[int, Mapping[str, float]]],
    run: Run,
    names: Sequence[str],
    start: Checkpoint,
    checkpoints: Checkpoints,
    checkpoint_every: float,
) -> None:
    """Consumes `steps` behind a progress bar, keeping the history and the checkpoints."""
    last = run.record.config.steps
    steps_per_row = min(max(last // _HISTORY_ROWS, 1), _MOST_STEPS_PER_ROW)
    saved_at = time.monotonic()
    began = saved_at - start.seconds
    step = start.step
    history = History(run.path, names, step)
    with contextlib.closing(history), _progress_bar(step, last) as bar:
        try:
            for step, terms in steps:
                if step == start.step + 1:
                    bar.unpause()  # tracing the first step says nothing about the time left
                now = time.monotonic()
                history.add(terms)
                if step % steps_per_row == 0 or step == last:
                    history.write_row(step, now - began)
                    bar.set_postfix_str(f"loss {terms['loss']:.5g}", refresh=False)
                if now - saved_at >= checkpoint_every or step == last:
                    checkpoints.save(step, now - began)
                    saved_at = time.monotonic()
                bar.update()
        except Interrupted:
            if checkpoints.newest_step != step:
                checkpoints.save(step, time.monotonic() - began)
            history.write_row(step, time.monotonic() - began)
            raise


def _progress_bar(done: int, total: int) -> tqdm:
    # A log file gets a line now and then, not five a second.
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc="Training",
        initial=done,
        total=total,
        unit="step",
        mininterval=interval,
        maxinterval=2 * max(interval, 5),
        smoothing=0.05,
        dynamic_ncols=True,
    )
