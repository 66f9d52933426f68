"""Reruns rows of the table of docs/ccae.md."""

import argparse
from dataclasses import replace
from pathlib import Path

from experiments.runner import Runner
from experiments.tables.ccae import ROWS, TABLES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="default: all")
    rows = [row for name in parser.parse_args().rows for row in ROWS[name]]
    print(Runner(Path("runs/tables")).table(replace(TABLES["ccae"], rows=rows)))
