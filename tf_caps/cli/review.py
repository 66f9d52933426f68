"""Name a run's clusters, and correct a book's text, in a browser."""

import argparse

from tf_caps.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument("scans", nargs="*", metavar="SCANS", help="default: the run's data")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: a free one")


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.review import review

    review(arguments.run, arguments.scans, arguments.port)
