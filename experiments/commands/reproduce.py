"""Reruns tables of the manual and prints them as Markdown."""

import argparse
from pathlib import Path

from experiments.runner import KEPT, Runner
from experiments.tables import ccae, gcae, scae, transforming_ae

TABLES = scae.TABLES | gcae.TABLES | ccae.TABLES | transforming_ae.TABLES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    for name, default in (("mnist", "mnist"), ("svhn", "svhn_cropped"), ("cifar", "cifar10")):
        parser.add_argument(f"--{name}", default=default, help="a path or a tfds name")
    parser.add_argument("--omniglot", default="omniglot", help="a folder of its alphabets")
    parser.add_argument("--output", type=Path, default=Path("runs/tables"), help=KEPT)
    parser.add_argument("--steps", type=int, help="overrides every row's steps, for a trial")
    options = parser.parse_args()
    sources = {name: getattr(options, name) for name in ("mnist", "svhn", "cifar", "omniglot")}
    runner = Runner(options.output, sources, options.steps)
    for name in options.tables:
        print(f"\n{name}\n\n{runner.table(TABLES[name])}", flush=True)
