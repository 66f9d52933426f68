"""Trains on each book's scans, transcribes two of its pages, and scores the others whole."""

import argparse
import math
import sys
from pathlib import Path
from random import Random

from experiments.benchmark.book import timed
from experiments.book_picture import save_picture
from experiments.books import Trial
from experiments.table import markdown

_CURVE = (10, 20, 40, 160)
_REPLAYED, _DRAWS, _POOL = 20, 2, 16  # lines, random orders, and pages to take the lines from


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("books", nargs="+", metavar="BOOK", help="a folder or zip, and :MODEL:MODEL of Tesseract")
    add("--output", type=Path, default=Path("runs/books"), help="where the runs are kept")
    add("--steps", type=int, help="of each training")
    add("--plain", action="store_true", help="also the same network without the alphabet")
    add("--named", action="store_true", help="also a reader from the names of kinds alone")
    add("--curve", action="store_true", help=f"also from {_CURVE} lines")
    add("--order", action="store_true", help="also from the lines that review offers first")
    add("--speed", action="store_true", help="instead, time the commands beside Tesseract")
    options = parser.parse_args()

    rows = []
    for book in options.books:
        source, *languages = book.split(":")
        trial = Trial(Path(source), options.output / Path(source).stem, options.steps)
        if options.speed:
            print(timed(trial, [*languages, "eng"][0]).markdown(), end="\n\n")
            continue
        examples = trial.examples(trial.transcribed)
        row = {"book": Path(source).stem, "lines": len(examples), "scored": len(trial.scored)}
        row["taught"] = trial.error_rate(reader := trial.taught(examples))
        save_picture(trial, reader, trial.folder / "figures/page_and_text.png")
        if options.plain:
            row["plain"] = trial.error_rate(trial.plain(examples))
        if languages:
            row["model"], row["tesseract"] = trial.by_tesseract(languages)
        if options.named:
            row["named"] = trial.error_rate(trial.named())
        if options.curve:
            pages = trial.ordinary[: math.ceil(2.2 * max(_CURVE) / len(examples))]
            many = trial.examples(pages)
            row |= {str(n): trial.error_rate(trial.taught(many[:n]), pages) for n in _CURVE}
        if options.order:
            pages = list(trial.book.leaves[1::2][:_POOL])
            pool = trial.examples(pages)
            orders = {f"random {n}": Random(n).sample(pool, len(pool)) for n in range(_DRAWS)}
            for name, order in ({"offered": trial.offered(pool)} | orders).items():
                row[name] = trial.error_rate(trial.taught(order[:_REPLAYED]), pages)
        print(row, file=sys.stderr)
        rows.append(row)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if rows:
        print(markdown(keys, [[row.get(key, "") for key in keys] for row in rows]))
