"""Write what a trained model makes of each input to a CSV table."""

import argparse
import sys

from tf_caps.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="images, folders, zips or .npz")
    parser.add_argument(
        "--output",
        metavar="FILE.csv",
        help="the table to write (default: stdout); gcae also writes COCO's .json",
    )
    parser.add_argument(
        "--folders", metavar="DIR", help="gets copies of the files, a folder a name"
    )
    parser.add_argument(
        "--embeddings", metavar="FILE.npy", help="a vector for each row of the table"
    )
    parser.add_argument("--gallery", metavar="FILE.html", help="one page that shows every cluster")
    parser.add_argument("--overlay", metavar="DIR", help="for pictures with gcae's objects on them")
    parser.add_argument(
        "--invert",
        action="store_true",
        help="swap dark and light; a model that cuts figures from a plain ground needs none",
    )
    options.add_set(parser, "settings of the model's own for predicting, if it has any")
    options.add_skip_unreadable(parser)
    options.add_overwrite(parser)


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.tasks import predict

    rows = predict(
        arguments.run,
        arguments.inputs,
        arguments.output,
        skip_unreadable=arguments.skip_unreadable,
        invert=arguments.invert,
        settings=options.settings(arguments),
        overlay=arguments.overlay,
        folders=arguments.folders,
        embeddings=arguments.embeddings,
        gallery=arguments.gallery,
        overwrite=arguments.overwrite,
    )
    for file in filter(None, (arguments.output, arguments.embeddings, arguments.gallery)):
        said = f"Wrote {rows:,} row{'s' * (rows != 1)} to {file}."
        print(said, file=sys.stdout if arguments.output else sys.stderr)
