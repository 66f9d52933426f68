"""Score a trained model on held-out data."""

import argparse
import contextlib
import sys

from tf_caps.cli import options
from tf_caps.cli.terminal import print_metrics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    options.add_data(parser, default="the run's")
    options.add_split(parser)
    options.add_reading(parser)
    options.add_skip_unreadable(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object and no more")


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.runs.run import metrics_json
    from tf_caps.tasks import evaluate

    flags = options.flags(arguments)
    flags["split"] = arguments.split or "test"
    del flags["json"]
    with contextlib.redirect_stdout(sys.stderr):  # tensorflow-datasets prints as it prepares a set
        metrics = evaluate(**flags)
    if arguments.json:
        print(metrics_json(metrics), end="")
    else:
        print_metrics(metrics, flags["split"])
