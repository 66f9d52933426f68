"""What reaches the terminal, and what is kept off it."""

import atexit
import contextlib
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from tqdm import tqdm


def import_tensorflow_quietly() -> None:
    """Imports TensorFlow with our defaults. TF_CPP_MIN_LOG_LEVEL=0 brings its messages back."""
    if "tensorflow" in sys.modules:
        return
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # or it takes all of a GPU's memory
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        return
    # Some of its libraries write to stderr as they load, whatever the log level.
    stderr = os.dup(2)
    gc.disable()  # the import makes a million objects that all stay
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            import keras
            import tensorflow as tf
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
    atexit.register(gc.freeze)  # or leaving spends a second on collecting
    tf.get_logger().setLevel(logging.ERROR)
    # It would bury a UsageError from inside a layer in a list of that layer's arguments.
    keras.config.disable_traceback_filtering()


class _BesideProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


@contextlib.contextmanager
def showing_messages() -> Iterator[None]:
    """Shows the library's log, and Python's warnings without their source lines, on stderr."""
    logger, handler = logging.getLogger("tf_caps"), _BesideProgressBars()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: logger.warning("%s", message)
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def write_utf_8() -> None:
    """Names may be in any script, which a pipe's usual encoding on Windows cannot hold."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_metrics(metrics: Mapping[str, object], split: str) -> None:
    """Where nothing could be held out, the metrics themselves name the split."""
    print(f"Scores on the {metrics.get('split', split)} split")
    width = max(map(len, metrics), default=0)
    for key, value in metrics.items():
        print(f"  {key:<{width}}  {format(value, '.4g' if isinstance(value, float) else '')}")
