"""Train a model, score it and write a report."""

import argparse

from tf_caps.cli import options
from tf_caps.cli.terminal import print_metrics
from tf_caps.models import MODEL_NAMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="NAME", help=f"one of: {', '.join(MODEL_NAMES)}")
    add("--preset", metavar="NAME", help="quick (the default), cpu, paper, or a model's own")
    options.add_data(parser, default="the preset's")
    add("--steps", type=int, metavar="N", help="the number of updates; every phase scales with it")
    add("--seed", type=int, metavar="N", help="the same seed gives the same result")
    add("--config", metavar="FILE", help="a .json or .toml file of settings, over the preset's")
    options.add_set(parser, "settings, over the file's; a run's config.json lists every key")
    add("--run-dir", metavar="DIR", help="default: the first free of runs/NAME, runs/NAME-2, ...")
    add("--resume", action="store_true", help="continue a run from its last good checkpoint")
    add("--init", metavar="RUN", help="start from those weights of a finished run that fit")
    options.add_split(parser)
    options.add_skip_unreadable(parser)
    add(
        "--strategy",
        choices=("single", "mirrored", "multi_worker"),
        default="single",
        help="one device (the default), all GPUs of this machine, or the workers of TF_CONFIG",
    )
    add("--checkpoint-every", type=float, default=60, metavar="SECONDS", help="default: 60")


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.runs.run import REPORT
    from tf_caps.training import train

    flags = options.flags(arguments)
    for key in ("data", "steps", "seed"):
        if (value := flags.pop(key)) is not None:
            flags["settings"][key] = value
    finished = train(config_file=flags.pop("config"), **flags)
    if finished is not None:
        print()
        print_metrics(finished.metrics, finished.record.options.split)
        print(f"\nOpen {finished.path / REPORT} to see what the model learned.")
