"""Trains on each book's scans, transcribes two of its pages, and scores the others whole."""

import argparse
import math
from pathlib import Path

from experiments.books import Trial
from experiments.table import markdown

_CURVE = (10, 20, 40, 160)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("books", nargs="+", metavar="BOOK", help="a folder or zip, and :LANGUAGE for Tesseract")
    add("--output", type=Path, default=Path("runs/books"), help="where the runs are kept")
    add("--steps", type=int, help="of each training")
    add("--plain", action="store_true", help="also the same network without the alphabet")
    add("--named", action="store_true", help="also a reader from the names of kinds alone")
    add("--curve", action="store_true", help=f"also from {_CURVE} lines")
    options = parser.parse_args()

    rows = []
    for book in options.books:
        source, _, language = book.partition(":")
        trial = Trial(Path(source), options.output / Path(source).stem, options.steps)
        examples = trial.examples(trial.transcribed)
        row = {"book": Path(source).stem, "lines": len(examples), "scored": len(trial.scored)}
        row["taught"] = trial.error_rate(trial.taught(examples))
        if options.plain:
            row["plain"] = trial.error_rate(trial.plain(examples))
        if language:
            row["tesseract"] = trial.tesseract_error_rate(language)
        if options.named:
            row["named"] = trial.error_rate(trial.named())
        if options.curve:
            pages = trial.ordinary[: math.ceil(2.2 * max(_CURVE) / len(examples))]
            many = trial.examples(pages)
            row |= {str(n): trial.error_rate(trial.taught(many[:n]), pages) for n in _CURVE}
        rows.append(row)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    print(markdown(keys, [[row.get(key, "") for key in keys] for row in rows]))
