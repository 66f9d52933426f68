"""What the figures were measured on."""

import os
import platform
import re
from importlib.util import find_spec
from pathlib import Path

import tensorflow as tf

from tf_caps.ops import build


def describe_machine() -> dict[str, str | int | None]:
    torch_version = None
    if find_spec("torch"):
        import torch

        torch_version = str(torch.__version__)
    return {
        "cpu": _cpu_name(),
        "vectors": build.vector_instructions(),
        "threads": threads(),
        "tensorflow": tf.__version__,
        "torch": torch_version,
    }


def threads() -> int:
    """The size of TensorFlow's pool, which it offers no way to ask for."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = tf.config.threading.get_intra_op_parallelism_threads()
    return asked or int(os.environ.get("TF_NUM_INTRAOP_THREADS") or 0) or usable or 1


def _cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else []
    return names[0] if names else platform.machine()
