"""How much memory one call takes."""

import ctypes
import gc
import re
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

_PROCESS = Path("/proc/self")


def peak_megabytes(function: Callable[[], object]) -> float | None:
    """The most that a call holds at once, outputs included. None without Linux and glibc.

    With oneDNN, TensorFlow keeps a pool, which a warm call uses without growing the process. So
    this adds the peak of that pool to the growth of resident memory, which covers all else.
    """
    gc.collect()
    try:
        ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed pages unseen
        (_PROCESS / "clear_refs").write_text("5")  # resets VmHWM, the high-water mark
    except (AttributeError, OSError):
        return None
    pooled = _reset_pool()
    before = _status("VmRSS") + (_pool("current") if pooled else 0)
    outputs = function()  # noqa: F841 - held, since the mark lags behind pages that are freed
    return max(_status("VmHWM") + (_pool("peak") if pooled else 0) - before, 0) / 1e6


def _status(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", (_PROCESS / "status").read_text())[0])


def _reset_pool() -> bool:
    """Whether there is a pool. Without oneDNN, TensorFlow has none to reset."""
    try:
        tf.config.experimental.reset_memory_stats("CPU:0")
    except ValueError:
        return False
    return True


def _pool(field: str) -> int:
    return tf.config.experimental.get_memory_info("CPU:0")[field]
