"""Arguments that several verbs take."""

import argparse
from typing import Any


def add_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", metavar="RUN", help="a run folder, or the name of a model that ships with tf_caps"
    )


def add_data(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--data",
        metavar="NAME_OR_PATH",
        help="an embedded or tensorflow-datasets set, an IDX folder, an .npz, or a folder or zip "
        f"of images, for the face models with a label table (default: {default})",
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


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace files that tf_caps did not write, or that were changed since",
    )


def add_reading(parser: argparse.ArgumentParser) -> None:
    add_set(parser, "how to read the files, such as table_encoding=cp1252")


def add_set(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        type=_key_and_value,
        default=[],
        metavar="KEY=VALUE",
        help=meaning,
    )


def settings(arguments: argparse.Namespace) -> dict[str, str]:
    """The values of `--set`, marked to be read as whatever type their keys have."""
    from tf_caps.models.settings import Text

    return {key: Text(value) for key, value in arguments.set}


def flags(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of the function behind a verb, which bear its flags' names."""
    given = {key: value for key, value in vars(arguments).items() if key not in ("verb", "set")}
    return given | {"settings": settings(arguments)}


def _key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write KEY=VALUE, not {text!r}")
    return key.strip(), value.strip()
