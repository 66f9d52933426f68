"""Name a run's clusters from a few examples of each class."""

import argparse

from tf_caps.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "examples", metavar="EXAMPLES", help="a folder or zip with a folder a class"
    )
    options.add_set(parser, "settings, as for predict")
    options.add_skip_unreadable(parser)
    options.add_overwrite(parser)


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.runs.names import NAMES
    from tf_caps.tasks import name

    table = name(**options.flags(arguments))
    print(table.to_string(index=False))
    print(f"\nWrote {NAMES} in {arguments.run}. You may edit its column `name` in a spreadsheet.")
