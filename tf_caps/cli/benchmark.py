"""Time the fused renderer and whole training steps against their plain versions."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from tf_caps.errors import UsageError

_CHECKOUT = Path(__file__).parents[2]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help="such as likelihood or step (default: all)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object and no more")
    parser.add_argument("--small", action="store_true", help="tiny sizes, to see that it works")


def run(arguments: argparse.Namespace) -> None:
    if not (_CHECKOUT / "experiments/benchmark/sections.py").is_file():
        raise UsageError(
            "The benchmark is not installed with the library. It lies in experiments/ of the "
            "source, so run `make benchmark` in a checkout of that."
        )
    sys.path.insert(0, str(_CHECKOUT))
    sections = import_module("experiments.benchmark.sections")
    sections.run(arguments.sections, arguments.json, arguments.small)
