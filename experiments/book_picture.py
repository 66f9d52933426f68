"""The manual's picture of a page, its book's alphabet and its text."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from experiments.books import Trial
from tf_caps.models.pages.knowledge import Taught
from tf_caps.models.pages.model import Scribe
from tf_caps.models.pages.reader import Reader

_ROWS, _COLUMNS, _CELL = 12, 9, slice(5, 35)


def save_picture(trial: Trial, reader: Reader, file: Path) -> None:
    """Of the first page that was not transcribed, and a full one if there is any."""
    leaf = [*trial.ordinary[len(trial.transcribed) :], *trial.scored][0]
    trial.model.taught = Taught(reader)
    scribe, scan = Scribe(trial.model), leaf.opener().convert("RGB")
    lines = scribe.page_text(leaf.name, scan.size, scribe.spelt(trial.lines(leaf))).lines
    corners = np.vstack([line.outline for line in lines])
    (left, top), (right, bottom) = corners.min(0) - 30, corners.max(0) + 30

    figure = Figure((12, 7.2), layout="constrained")
    page, kinds, text = figure.subplots(1, 3, width_ratios=[4, 3, 4])
    page.imshow(scan)
    drawings = scribe.font.alphabet.drawings[: _ROWS * _COLUMNS, :, _CELL]
    rows = np.reshape(drawings[: len(drawings) // _COLUMNS * _COLUMNS], (-1, _COLUMNS, 40, 30))
    kinds.imshow(np.vstack([np.hstack(row) for row in rows]), "gray_r", interpolation="bicubic")
    for line in lines:
        text.text(*line.baseline[0], line.text, size=11.5, family="DejaVu Serif", parse_math=False)
    for axes in (page, text):
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect=1)
    titles = (
        "A scanned page",
        "The alphabet, learned with no labels",
        "The page as it is read",
    )
    for axes, title in zip((page, kinds, text), titles, strict=True):
        axes.set(title=title, anchor="N")
        axes.set_axis_off()
    figure.savefig(file, dpi=100)
