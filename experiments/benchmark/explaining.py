"""The sections that time the shipped `gcae` on single digits and on pages of them."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tf_caps
from experiments.benchmark.comparison import compare
from experiments.benchmark.table import Table
from tf_caps.data import load_images
from tf_caps.models import get_family
from tf_caps.models.family import PredictRequest

_ROWS, _COLUMNS, _GAP = 5, 6, 2


def digits(small: bool) -> Table:
    model, count = tf_caps.load("gcae-mnist"), 4 if small else 500
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "digits.npz", x_train=_digits(count))

        def predict(steps: int) -> None:
            request = PredictRequest([str(file)], file, settings={"refine_steps": steps})
            list(get_family("gcae").predict(model, request))

        choices = (model.config.refine_steps, 0)
        rows = compare({f"refine_steps={n}": partial(predict, n) for n in choices}, small)
    rate = 1000 * count / rows[0].median_ms
    note = f"`predict` of {count} digits, from their file to the table: {rate:.0f} images a second."
    return Table("gcae on single digits", note, rows)


def scenes(small: bool) -> Table:
    model, shape = tf_caps.load("gcae-mnist"), (1, 2) if small else (_ROWS, _COLUMNS)
    tiles = np.pad(_digits(shape[0] * shape[1]), [(0, 0), (0, _GAP), (0, _GAP)])
    page = np.block([list(row) for row in tiles.reshape(*shape, *tiles.shape[1:])])
    pages = {"one page": page, "ten times the area": np.tile(page, (2, 5))}
    explain = partial(model.explain, max_objects=10_000)
    rows = compare({name: partial(explain, [each]) for name, each in pages.items()}, small)
    found = len(explain([pages["ten times the area"]])[0])
    note = (
        f"`explain` of a page of {len(tiles)} digits, and of ten such pages as one picture, in "
        f"which it finds {found} objects: {1000 * found / rows[1].median_ms:.0f} objects a second."
    )
    return Table("gcae on scenes", note, rows)


def _digits(count: int) -> np.ndarray:
    held_out = load_images("mnist-5k").test
    rows = np.linspace(0, len(held_out) - 1, count).astype(int)
    return np.rint(255 * held_out.read(rows)[..., 0]).astype("uint8")
