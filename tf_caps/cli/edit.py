"""Change the attributes of the face in each photo."""

import argparse

from tf_caps.cli import options
from tf_caps.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument("photos", nargs="+", metavar="PHOTO", help="images, folders, zips or .npz")
    options.add_set(parser, "an attribute and its level, from 0 (absent) to 1, as in Eyeglasses=1")
    parser.add_argument("--output", required=True, metavar="DIR", help="gets NAME-edited.png")
    parser.add_argument(
        "--strip", action="store_true", help="also draw the steps from each photo to its edit"
    )
    parser.add_argument(
        "--aligned", action="store_true", help="take the centre square, and do not look for a face"
    )
    parser.add_argument(
        "--faces",
        choices=("largest", "all"),
        default="largest",
        help="which faces of a photo to edit",
    )
    options.add_skip_unreadable(parser)


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.tasks import edit

    flags = options.flags(arguments)
    levels = {name: _level(name, text) for name, text in flags.pop("settings").items()}
    written = edit(levels=levels, **flags)
    more = f" and {len(written) - 1:,} more" * (len(written) > 1)
    print(f"Wrote {written[0]}{more}.")


def _level(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"{name} is {text!r}, but a level is a number from 0 to 1.") from None
