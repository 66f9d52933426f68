"""The lines of a page that the capsules take for text, in reading order."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from PIL import Image

from tf_caps.documents import layout
from tf_caps.documents.layout import Phrase, Strip
from tf_caps.documents.strips import MARGIN, X_HEIGHT
from tf_caps.models.pages import spacing
from tf_caps.models.pages.alphabet import WIDTH
from tf_caps.models.pages.capsules import Font
from tf_caps.models.pages.config import PagesConfig
from tf_caps.models.pages.glyphs import Glyphs, strip_misfit
from tf_caps.models.pages.sampling import FAINT

_CAPITALS = 1.5  # their height, in x-heights
_SMALLEST_TYPE = 0.6
# A phrase is tried in other sizes if its misfit is this many times the usual. Another size must be
# better by this factor.
_POOR, _BETTER = 2.0, 0.8
# The misfit above the usual from which a phrase is no text, where text is likely and elsewhere.
_UNDRAWN, _UNDRAWN_ASIDE = 0.11, 0.035
_LETTER = 25  # the squared ink of a faint one


class FoundLine(NamedTuple):
    strip: Strip
    glyphs: Glyphs


class _Trial(NamedTuple):
    line: FoundLine
    misfit: float


def lines_of(
    picture: Image.Image, font: Font, config: PagesConfig, right_to_left: bool = False
) -> list[FoundLine]:
    if not (phrases := layout.find_phrases(picture, config.x_height)):
        return []
    x_height = layout.usual_x_height(phrases, config.x_height)
    kept = [
        (phrase, _closed_up(trial.line, font))
        for phrase, trial in zip(
            phrases, _best_trials(phrases, x_height, font, config), strict=True
        )
        if _is_text(phrase, trial, font, config) and not _is_stroke(phrase, x_height)
    ]
    rows = (list(own) for _, own in itertools.groupby(kept, lambda pair: pair[0].row))
    lines = [functools.reduce(_joined, row)[1] for row in rows]
    return [lines[n] for n in layout.ordered([line.strip for line in lines], right_to_left)]


def _best_trials(
    phrases: list[Phrase], x_height: float, font: Font, config: PagesConfig
) -> list[_Trial]:
    """Headings, notes and initials have sizes of their own, which the capsules can tell."""

    def tried(choices: list[tuple[int, float]]) -> list[_Trial]:
        strips = [phrases[number].strip(size, config.slant or 0.0) for number, size in choices]
        found = zip(strips, font.explain([each.ink for each in strips]), strict=True)
        return [
            _Trial(FoundLine(s, own), strip_misfit(font.alphabet, s.ink, own)) for s, own in found
        ]

    best = tried([(number, x_height) for number in range(len(phrases))])
    others = [
        (number, size)
        for number, (phrase, trial) in enumerate(zip(phrases, best, strict=True))
        if trial.misfit > _POOR * font.usual_misfit and not phrase.is_aside
        for size in (phrase.x_height, phrase.ink_height / _CAPITALS, config.x_height or x_height)
        if size > _SMALLEST_TYPE * x_height and abs(np.log(size / x_height)) > 0.08
    ]
    bars = [_BETTER * trial.misfit for trial in best]
    for (number, _), trial in zip(others, tried(others), strict=True):
        if trial.misfit < bars[number]:
            best[number], bars[number] = trial, trial.misfit
    return best


def _is_text(phrase: Phrase, trial: _Trial, font: Font, config: PagesConfig) -> bool:
    energies = font.alphabet.energies[trial.line.glyphs.kinds]
    excess = trial.misfit - 1.5 * font.usual_misfit
    if not (phrase.is_aside or phrase.is_initial or phrase.contrast < FAINT * config.contrast):
        return len(energies) > 0 and excess < _UNDRAWN
    # Any speck passes for a full stop, and any crease for an l.
    boxes = font.alphabet.boxes[trial.line.glyphs.kinds]
    has_letter = np.any((boxes[:, 1] - boxes[:, 0] > X_HEIGHT / 2) & (energies > _LETTER))
    return bool(has_letter) and excess < _UNDRAWN_ASIDE


def _is_stroke(phrase: Phrase, x_height: float) -> bool:
    """Such as an edge of the paper or an underline, which dashes and full stops would draw."""
    return (
        phrase.x_height < _SMALLEST_TYPE * x_height
        and phrase.length * phrase.x_height > 5 * x_height
    )


def _closed_up(line: FoundLine, font: Font) -> FoundLine:
    strip, glyphs = line
    is_kept = spacing.closed_up(glyphs, font.sides, font.least_gap, strip.ink.shape[1])
    dropped = np.cumsum(~is_kept)[(glyphs.lefts + WIDTH // 2).clip(0, len(is_kept) - 1)]
    return FoundLine(strip.columns(is_kept), glyphs._replace(lefts=glyphs.lefts - dropped))


def _joined(
    first: tuple[Phrase, FoundLine], second: tuple[Phrase, FoundLine]
) -> tuple[Phrase, FoundLine]:
    """The margins of two phrases make a space, which an initial does not have."""
    (before, left), (after, right) = first, second
    cut = MARGIN + 1 if before.is_initial or after.is_initial else 0
    head = left.strip.columns(slice(-cut or None))
    strip = head.joined(right.strip.columns(slice(cut, None)))
    return after, FoundLine(strip, left.glyphs.joined(right.glyphs, head.ink.shape[1] - cut))
