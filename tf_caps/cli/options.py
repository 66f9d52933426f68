"""Arguments that several verbs take."""

import argparse


def add_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", metavar="RUN", help="a run folder, or the name of a model that ships with tf_caps"
    )


def add_data(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--data",
        metavar="NAME_OR_PATH",
        help="an embedded or tensorflow-datasets set, an IDX folder, an .npz, or a folder or zip "
        f"of images (default: {default})",
    )


def add_split(parser: argparse.ArgumentParser, default: str = "test") -> None:
    parser.add_argument(
        "--split",
        choices=("test", "validation"),
        help=f"the part of the data that is scored; tune on validation (default: {default})",
    )


def add_skip_unreadable(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skip-unreadable", action="store_true", help="pass over files that cannot be read"
    )
