"""Name a run's clusters from a few examples, and train the reader of a run on pages."""

import argparse

from tf_caps.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "examples",
        nargs="?",
        metavar="EXAMPLES",
        help="a folder or zip with a folder a class, or of transcribed pages",
    )
    options.add_set(parser, "settings, as for predict")
    options.add_skip_unreadable(parser)
    options.add_overwrite(parser)


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.runs.names import NAMES
    from tf_caps.tasks import name

    table = name(**options.flags(arguments))
    print(table.to_string(index=False))
    print(f"\nYou may edit the column `name` of {NAMES} in {arguments.run}, in a spreadsheet.")
