"""Write a trained model as a SavedModel for TensorFlow Serving."""

import argparse

from tf_caps.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "--output", required=True, metavar="DIR", help="gets a new version: DIR/1, DIR/2, ..."
    )
    parser.add_argument("--tflite", action="store_true", help="also write the encoder for LiteRT")


def run(arguments: argparse.Namespace) -> None:
    from tf_caps.serving import export

    version = export(arguments.run, arguments.output, arguments.tflite)
    for file in (version / "saved_model.pb", *version.glob("*.tflite")):
        print(f"Wrote {file}.")
