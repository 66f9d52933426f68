"""Starts a command of experiments/, which is not installed with the library."""

import sys
from importlib import import_module
from pathlib import Path

from tf_caps.cli.dispatch import exit_code
from tf_caps.cli.terminal import import_tensorflow_quietly


def run(command: str) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1]))
    import_tensorflow_quietly()  # as train.py does: oneDNN's rounding is part of a result
    sys.exit(exit_code(import_module(f"experiments.commands.{command}").main))
