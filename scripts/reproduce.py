"""Reruns tables of docs/scae-results.md and prints them as Markdown."""

import argparse
import os
from pathlib import Path

# As the commands do. oneDNN rounds in its own way, so it is part of a result.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

from tables.measure import measure_table
from tables.scae import TABLES

from tf_caps.errors import UsageError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    for name, default in (("mnist", "mnist"), ("svhn", "svhn_cropped"), ("cifar", "cifar10")):
        parser.add_argument(f"--{name}", default=default, help="a path or a tfds name")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("runs/tables"),
        help="where finished rows are kept, so that they are not run again",
    )
    parser.add_argument("--steps", type=int, help="overrides every row's steps, for a trial")
    options = parser.parse_args()
    sources = {name: getattr(options, name) for name in ("mnist", "svhn", "cifar")}
    for name in options.tables:
        try:
            table = measure_table(TABLES[name], sources, options.output, options.steps)
        except UsageError as error:
            parser.error(str(error))
        print(f"\n{name}\n\n{table}", flush=True)


if __name__ == "__main__":
    main()
