"""What a reader learns from: pieces of strips with their text, set at random into rows."""

import collections
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tf_caps.documents.alignment import GAP
from tf_caps.documents.strips import HEIGHT, MIDDLE, X_HEIGHT
from tf_caps.models.pages.alphabet import WIDTH
from tf_caps.models.pages.capsules import Font
from tf_caps.models.pages.network import ROW, STRIDE
from tf_caps.models.pages.wear import worn

_LONGEST, _TRIES = ROW - 24, 12
_CAPITAL_WORDS = 400
_CUT_MARGIN = 5  # blank columns where a word had to be cut
_RARITY = 0.25  # a piece is chosen by the count of its rarest letter, to minus this power


class Aligned(NamedTuple):
    """A strip's `ink`, its glyphs' `kinds` and `columns`, and the letters that each one `shows`.

    They go in the direction of the script, and so do the columns of the ink.
    """

    ink: np.ndarray
    kinds: np.ndarray
    columns: np.ndarray
    shows: Sequence[str]


class Piece(NamedTuple):
    ink: np.ndarray
    text: str
    kinds: frozenset[int]


def pieces_of(line: Aligned) -> Iterator[Piece]:
    """Its words, as far as a gap and a space agree. One that is too long for a row is cut."""
    is_space = (line.kinds == GAP) & np.equal(np.array(line.shows, object), " ")
    cuts = [(0, 0), *((int(n), int(line.columns[n])) for n in np.flatnonzero(is_space))]
    for (first, start), (last, stop) in itertools.pairwise(
        [*cuts, (len(is_space), line.ink.shape[1])]
    ):
        while stop - start > _LONGEST and first + 1 < last:
            middles = (line.columns[first : last - 1] + line.columns[first + 1 : last]) // 2
            fitting = max(int(np.sum(middles - start < _LONGEST - 2 * _CUT_MARGIN)), 1)
            # Of the last few places between glyphs, that with the least ink.
            some = np.arange(max(fitting - 5, 0), fitting)
            end = some[line.ink[:, middles[some]].sum(0).argmin()]
            yield from _piece(line, first, first + end + 1, start, middles[end], _CUT_MARGIN)
            first, start = first + end + 1, middles[end]
        yield from _piece(line, first, last, start, stop, 0)


def capital_words(lines: Sequence[Aligned], font: Font, random: np.random.Generator) -> list[Piece]:
    """Made-up words of the capitals in `lines`, large and small, as headings have them."""
    cut_out = collections.defaultdict(list)
    for line in lines:
        for kind, column, letter in zip(line.kinds, line.columns, line.shows, strict=True):
            if kind != GAP and len(letter) == 1 and letter.isupper():
                start, stop = column - WIDTH // 2 + font.alphabet.boxes[kind, :2] + (-1, 1)
                cut_out[letter].append(line.ink[:, max(start, 0) : stop])
    words = []
    for _ in range(_CAPITAL_WORDS * (len(cut_out) > 3)):
        letters, gap = random.choice(list(cut_out), random.integers(3, 8)), int(random.integers(3))
        inks = (cut_out[each][random.integers(len(cut_out[each]))] for each in letters)
        ink = np.hstack([np.pad(each, [(0, 0), (0, gap)]) for each in inks])
        scale = min(random.uniform(0.65, 1.15), 1)
        small = ndimage.zoom(ink, scale, order=1)
        above = round((1 - scale) * (MIDDLE + X_HEIGHT // 2))  # the baseline stays
        margins = [(above, HEIGHT), (X_HEIGHT // 3,) * 2]
        words.append(Piece(np.pad(small, margins)[:HEIGHT], "".join(letters), frozenset()))
    return [word for word in words if word.ink.shape[1] <= _LONGEST]


class Shelf:
    """Pieces, of which those with rare letters are taken more often."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        counts = collections.Counter("".join(piece.text for piece in pieces))
        weights = [min(map(counts.__getitem__, piece.text)) ** -_RARITY for piece in pieces]
        self.pieces, self._bounds = pieces, np.cumsum(weights)

    def take(self, random: np.random.Generator) -> Piece:
        return self.pieces[np.searchsorted(self._bounds, random.uniform(0, self._bounds[-1]))]


def set_rows(
    shelves: Mapping[Shelf, float], count: int, random: np.random.Generator
) -> tuple[np.ndarray, list[str]]:
    """Worn rows [count,HEIGHT,ROW] and their texts, from shelves with these weights."""
    rows, texts = np.zeros((count, HEIGHT, ROW), "float32"), []
    shares = np.divide(list(shelves.values()), sum(shelves.values()))
    for row in rows:
        start, words = int(random.integers(2 * STRIDE)), []
        for number in random.choice(len(shelves), _TRIES, p=shares):
            piece = list(shelves)[number].take(random)
            if (stop := start + piece.ink.shape[1]) <= ROW:
                row[:, start:stop], start = piece.ink, stop
                words.append(piece.text)
        texts.append(" ".join(words))
    return worn(rows, random), texts


def _piece(line: Aligned, first: int, last: int, start: int, stop: int, margin: int) -> list[Piece]:
    text = " ".join("".join(line.shows[first:last]).split())
    if not (text and 2 * STRIDE * len(text) <= stop - start <= _LONGEST):
        return []
    ink = np.pad(line.ink[:, start:stop], [(0, 0), (0, margin)])
    return [Piece(ink, text, frozenset(line.kinds[first:last].tolist()) - {GAP})]
