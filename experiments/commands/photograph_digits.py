"""Writes training digits as synthetic photographs, with a folder for each class."""

import argparse
from pathlib import Path

import numpy as np

from experiments.photographs import photograph
from tf_caps.data import load_images


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="labelled digits, as for train.py")
    parser.add_argument("folder", type=Path, help="a new folder")
    parser.add_argument("--count", type=int, default=3000)
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists already.")

    digits, random = load_images(options.data).train, np.random.default_rng(0)
    digits = digits.subset(random.permutation(len(digits))[: options.count])
    for number, label in enumerate(np.asarray(digits.labels)):
        file = options.folder / str(label) / f"{number:05}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(photograph(digits.read([number])[0, ..., 0], random))
