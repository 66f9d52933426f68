"""From the lines of a page to their words."""

import itertools
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy import ndimage

from tf_caps.documents import direction
from tf_caps.documents.alignment import GAP
from tf_caps.documents.layout import Strip
from tf_caps.documents.strips import MARGIN, MIDDLE, X_HEIGHT
from tf_caps.documents.text import TextLine, Word
from tf_caps.models.pages.capsules import Font
from tf_caps.models.pages.glyphs import Glyphs
from tf_caps.models.pages.knowledge import Place
from tf_caps.models.pages.reader import Spelling

UNNAMED = "\N{REPLACEMENT CHARACTER}"
_BASELINE = MIDDLE + X_HEIGHT // 2
_TOP, _BOTTOM = _BASELINE - 23, _BASELINE + 8
_INKED = 0.4
NOTHING = Spelling("", np.zeros(0, int), np.zeros(0))


class ReadLine(NamedTuple):
    """It `is_accepted` if its text is a person's own."""

    place: Place
    strip: Strip
    glyphs: Glyphs
    spelling: Spelling
    is_accepted: bool = False

    def accepted_as(self, text: str) -> "ReadLine":
        """Its letters take their places from those of the reading that they are most like."""
        former, width = self.spelling, self.strip.ink.shape[1]
        places = [
            (step.a + n, former.columns[step.b + n])
            for step in Levenshtein.opcodes(text, former.text).as_matching_blocks()
            for n in range(step.size)
        ]
        ends = [MARGIN, width - MARGIN][:: -1 if direction.runs_right_to_left([text]) else 1]
        known, columns = np.transpose([(-0.5, ends[0]), *places, (len(text) - 0.5, ends[1])])
        columns = np.interp(np.arange(len(text)), known, columns).astype(int)
        return self._replace(spelling=Spelling(text, columns, np.ones(len(text))), is_accepted=True)

    def word_spans(self) -> np.ndarray:
        """[n,2]: the columns of each word's ink, in reading order."""
        text, columns, _ = self.spelling
        words = [columns[slice(*each.span())] for each in re.finditer(r"\S+", text)]
        order = np.argsort([each.mean() for each in words])
        profile, cuts = self.strip.ink.max(0), [0]
        for left, right in itertools.pairwise(order):
            start, stop = sorted(
                np.clip([words[left].max(), words[right].min()], 0, len(profile) - 1)
            )
            # In the middle of the widest blank between them.
            blank = ndimage.distance_transform_edt(profile < _INKED)[start : stop + 1]
            cuts.append(start + int(np.argmax(blank - 1e-3 * profile[start : stop + 1])))
        spans = np.zeros((len(words), 2), int)
        for word, start, stop in zip(order, cuts, [*cuts[1:], len(profile)], strict=False):
            inked = start + np.flatnonzero(profile[start:stop] >= _INKED)
            spans[word] = (inked[0], inked[-1] + 1) if len(inked) else (start, max(stop, start + 1))
        return spans

    def outline(self) -> np.ndarray:
        """[2n,2]: along the top of the whole strip, and back along its bottom."""
        ends = MARGIN // 2, self.strip.ink.shape[1] - MARGIN // 2
        return np.vstack([self.strip.curve(*ends, _TOP), self.strip.curve(*ends, _BOTTOM)[::-1]])

    def text_line(self) -> TextLine:
        """Only for a line with some text."""
        words, spans, strip = [], self.word_spans(), self.strip
        for match, (start, stop) in zip(
            re.finditer(r"\S+", self.spelling.text), spans, strict=True
        ):
            top, bottom = (strip.curve(start, stop, row)[[0, -1]] for row in (_TOP, _BOTTOM))
            confidence = float(np.prod(self.spelling.confidence[slice(*match.span())]))
            words.append(Word(match[0], np.vstack([top, bottom[::-1]]), confidence))
        top, baseline, bottom = (
            strip.curve(spans.min(), spans.max(), row) for row in (_TOP, _BASELINE, _BOTTOM)
        )
        return TextLine(words, np.vstack([top, bottom[::-1]]), baseline)


def spelt_by_names(
    font: Font, glyphs: Glyphs, names: Mapping[int, str], right_to_left: bool
) -> Spelling:
    """For a run with no reader. A kind with no name is `UNNAMED`."""
    kinds, columns = font.with_gaps(glyphs)
    confidence = np.ones(len(kinds))
    confidence[kinds != GAP] = glyphs.confidence * np.isin(glyphs.kinds, list(names))
    characters: list[tuple[str, int]] = []
    for number in np.arange(len(kinds))[:: -1 if right_to_left else 1]:
        if kinds[number] != GAP:
            name = direction.swept(names.get(kinds[number], UNNAMED), right_to_left)
            characters += [(each, number) for each in name]
        elif characters and characters[-1][0] != " ":
            characters.append((" ", number))
    text = "".join(each for each, _ in characters).rstrip()
    order = direction.turned(text, right_to_left)
    sources = np.array([characters[place][1] for place in order], int)
    return Spelling("".join(text[place] for place in order), columns[sources], confidence[sources])


def with_corrections(lines: list[ReadLine], corrections: Mapping[Place, str]) -> list[ReadLine]:
    """Each correction goes to the line that passes nearest to its place."""
    lines = list(lines)
    for place, text in corrections.items():
        distances = [
            np.linalg.norm(line.strip.middle - place[1:], axis=1).min()
            / np.hypot(*line.strip.down[0])
            for line in lines
        ]
        if min(distances, default=np.inf) < X_HEIGHT:
            nearest = int(np.argmin(distances))
            lines[nearest] = lines[nearest].accepted_as(text)._replace(place=place)
    return lines
