"""Pictures of each kind in its words, by which a person can name it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from tf_caps.documents.alignment import GAP
from tf_caps.models.pages.capsules import Font
from tf_caps.models.pages.glyphs import Glyphs

_AROUND = 55  # the most columns of a word to each side
_MARK = np.array([1.0, 0.87, 0.45], "float32")


class Specimen(NamedTuple):
    kind: int
    size: int
    drawing: Image.Image | None
    examples: list[Image.Image]


def specimens(
    font: Font, inks: Sequence[np.ndarray], found: Sequence[Glyphs], count: int
) -> list[Specimen]:
    """Of every kind, with `count` examples from its best glyph to its usual ones."""
    alphabet, shown = font.alphabet, []
    kinds, lefts, misfits, _ = map(np.concatenate, zip(*found, strict=True))
    lines = np.repeat(np.arange(len(found)), [len(each.kinds) for each in found])
    for kind, (start, stop, *_) in enumerate(alphabet.boxes):
        own = np.flatnonzero(kinds == kind)
        own = own[np.argsort(misfits[own])][: max(count, round(0.8 * len(own)))]
        examples = [
            _in_its_word(font, inks[lines[n]], found[lines[n]], lefts[n] + start, lefts[n] + stop)
            for n in own[:: -(-len(own) // count) or 1]
        ]
        shown.append(
            Specimen(kind, int(alphabet.counts[kind]), paper(alphabet.drawings[kind]), examples)
        )
    return shown


def paper(ink: np.ndarray) -> Image.Image:
    return Image.fromarray(np.rint(255 - 255 * ink).astype("uint8"))


def _in_its_word(font: Font, ink: np.ndarray, glyphs: Glyphs, start: int, stop: int) -> Image.Image:
    kinds, columns = font.with_gaps(glyphs)
    gaps = columns[kinds == GAP]
    # A sign that stands alone is shown with its neighbours.
    left = max(gaps[gaps < start - 8].max(initial=0), start - _AROUND)
    right = min(gaps[gaps > stop + 8].min(initial=ink.shape[1]), stop + _AROUND)
    colours = np.ones((1, ink.shape[1], 3), "float32")
    colours[:, max(start - 1, 0) : stop + 1] = _MARK
    return paper((1 - colours * (1 - ink[..., None]))[:, left:right])
