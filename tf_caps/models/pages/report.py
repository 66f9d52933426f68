"""The report: each kind in its words, and real lines beside their drawings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from tf_caps.documents import synthetic
from tf_caps.documents.book import Book
from tf_caps.models.pages import glyphs, prediction
from tf_caps.models.pages.model import PageReader, Scribe
from tf_caps.models.pages.specimens import specimens
from tf_caps.report import Panel, Picture, Report, drawing, templates
from tf_caps.report.content import Verdict, graded, score_rows

_EXAMPLES, _LINES, _COLUMNS, _PAGES = 5, 6, 640, 3
_MEANINGS = {
    "character_error_rate": "Wrong, missing and extra characters of whole pages, spaces included.",
    "word_error_rate": "The same for words.",
    "kinds": "The shapes in the alphabet. A letter may have several, and a shape several letters.",
    "pages": "How many pages were scored.",
    "lines": "How many lines were found on them.",
    "misfit": "The share of a usual line's ink that the drawings miss. Clean print is under 0.03.",
}


def report(model: PageReader, book: Book, metrics: dict[str, Any]) -> Report:
    scribe, inks, config = Scribe(model), model.capsules.sample(), model.config
    found = scribe.font.explain(inks)
    kinds = specimens(scribe.font, inks, found, _EXAMPLES)
    html = templates.render(
        "models/pages/alphabet.html", kinds=kinds, names=model.names(), url=templates.picture_url
    )
    caption = (
        "Each kind with its number in `names.csv`, its count and its drawing, the commonest first. "
        "In each example, the kind is the marked part of its word."
    )
    longest = np.argsort([-ink.shape[1] for ink in inks[: 5 * _LINES]])[:_LINES]
    pairs = [
        (inks[n], glyphs.drawn(scribe.font.alphabet, found[n], inks[n].shape[1])) for n in longest
    ]
    summary = (
        f"An alphabet of {metrics['kinds']} kinds was learned from {len(inks):,} lines of "
        f"{config.data}{' (synthetic)' * (config.data in synthetic.BOOKS)}, with no labels. This "
        "model is our extension of stacked capsule autoencoders."
    )
    return Report(
        "The alphabet of a book",
        summary,
        score_rows(_MEANINGS, metrics, ".4g"),
        [_lines(pairs), _pages(scribe, book)],
        panels=[Panel("alphabet", "The learned alphabet", caption, html)],
        verdict=_verdict(metrics),
    )


def _verdict(metrics: dict[str, Any]) -> Verdict:
    poor = "The pages must be print or typewriting, scanned so that an x is 12 pixels high or more."
    if (errors := metrics.get("character_error_rate")) is not None:
        advice = "Correct more lines with `review`."
        good = "Write the text with `predict --text`."
        return graded(
            errors, 0.5, 0.08, f"{errors:.1%} of the characters are misread.", good, advice
        )
    if not metrics["lines"]:
        return Verdict("failed", "No line of text was found.", poor)
    evidence = f"The alphabet draws all but {metrics['misfit']:.1%} of a usual line's ink."
    good = (
        "Tell it the letters: run `review`, or give `name` two transcribed pages, or fill in "
        "`names.csv` from the alphabet below."
    )
    return graded(metrics["misfit"], 0.15, 0.05, evidence, good, poor)


def _lines(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Picture:
    rows = [np.pad(each, [(0, 0), (0, _COLUMNS)])[:, :_COLUMNS] for pair in pairs for each in pair]
    colours = np.resize([(1, 1, 1), (0.9, 0.65, 0.25)], (len(rows), 3))
    sheet = np.vstack([1 - row[..., None] * ink for row, ink in zip(rows, colours, strict=True)])
    figure, axes = drawing.single_axes(9, 9 * len(sheet) / _COLUMNS)
    axes.imshow(sheet, interpolation="lanczos")
    axes.set_axis_off()
    caption = "Real lines in black, each above its drawing in blue. They should read alike."
    return Picture("lines", "Lines beside their drawings", caption, figure)


def _pages(scribe: Scribe, book: Book) -> Picture:
    figure, axes = drawing.single_axes(9, 4.6)
    axes.set_axis_off()
    numbers = np.unique(np.linspace(0, len(book.leaves) - 1, _PAGES + 2)[1:-1].round())
    for place, number in enumerate(numbers):
        picture = book.leaves[int(number)].picture() or Image.new("L", (9, 9), "white")
        lines = [line for line in scribe.lines(picture) if line.spelling.text.strip()]
        (marked := prediction.overlay(picture, lines)).thumbnail((900, 900))
        own = axes.inset_axes((place / _PAGES, 0, 0.98 / _PAGES, 1))
        own.imshow(marked)
        own.set_axis_off()
    caption = "The lines that were found, numbered in reading order, with a box for each word."
    return Picture("pages", "Pages and their lines", caption, figure)
