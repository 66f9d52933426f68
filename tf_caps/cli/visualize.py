"""Draw a trained model's report.html and figures/ anew."""

import argparse

from tf_caps.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "--output",
        metavar="DIR",
        help="default: RUN, or NAME-report with --data or a shipped model",
    )
    options.add_data(parser, default="the run's")
    options.add_split(parser, default="the run's")
    options.add_reading(parser)
    options.add_overwrite(parser)
    options.add_skip_unreadable(parser)


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.tasks import visualize

    print(f"Wrote {visualize(**options.flags(arguments))}.")
