"""Write what a trained model makes of each input to a CSV table, or a book's text."""

import argparse
import sys

from tf_caps.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="images, folders, zips or .npz")
    add("--output", metavar="FILE.csv", help="the table (default: stdout), or gcae's COCO .json")
    add("--folders", metavar="DIR", help="gets copies of the files, a folder a name")
    add("--embeddings", metavar="FILE.npy", help="a vector for each row of the table")
    add("--gallery", metavar="FILE.html", help="one page that shows every cluster")
    add("--overlay", metavar="DIR", help="for pictures with the objects or lines on them")
    add("--text", metavar="DIR", help="gets NAME.txt for each page")
    add("--alto", metavar="DIR", help="gets NAME.xml in ALTO 4")
    add("--page-xml", metavar="DIR", help="gets NAME.xml in PAGE 2019")
    add("--pdf", metavar="FILE.pdf", help="all pages, with text that can be searched")
    add(
        "--invert",
        action="store_true",
        help="swap dark and light; a model that cuts figures from a plain ground needs none",
    )
    options.add_set(parser, "settings of the model's own for predicting, if it has any")
    options.add_skip_unreadable(parser)
    options.add_overwrite(parser)


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.tasks import predict

    rows = predict(**options.flags(arguments))
    for file in filter(None, (arguments.output, arguments.embeddings, arguments.gallery)):
        said = f"Wrote {rows:,} row{'s' * (rows != 1)} to {file}."
        print(said, file=sys.stdout if arguments.output else sys.stderr)
    for place in filter(None, (arguments.text, arguments.alto, arguments.page_xml, arguments.pdf)):
        print(f"Wrote the text to {place}.", file=sys.stderr)
