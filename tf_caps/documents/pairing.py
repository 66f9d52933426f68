"""Finds which line of a page's transcription belongs to which line that was found on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.optimize import linear_sum_assignment

from tf_caps.documents.alignment import GAP, commonest_readings
from tf_caps.documents.letters import signs
from tf_caps.documents.transcriptions import Written

# A line and its text may differ in this share of their letters, and in this share of their length.
_ERRORS, _LENGTH = 0.6, 0.3
_SKIPPING = 0.25
_ROUNDS = 3


class Seen(NamedTuple):
    """A line's `kinds` from the left, with `GAP`s; the `columns` of those; its middle on the page.

    `place` is x and y, as shares of the page.
    """

    kinds: Sequence[int]
    columns: np.ndarray
    place: tuple[float, float]


Page = tuple[Sequence[Seen], Sequence[Written]]


def paired(pages: Sequence[Page]) -> list[dict[int, int]]:
    """For each page, the number of the written line that each of some seen ones has.

    A first guess names the kinds. Lines then go to the text that they read most like, in any order.
    """
    widths = [np.ptp(line.columns) for seen, _ in pages for line in seen if len(line.kinds)]
    lengths = [len(signs(line.text)) for _, written in pages for line in written]
    if not (widths and lengths):
        return [{} for _ in pages]
    pitch = max(_typical(widths) / _typical(lengths), 1)
    pairs = [_by_place(*page) or _by_outline(*page, pitch) for page in pages]
    for _ in range(_ROUNDS):
        both = [
            (seen[a].kinds, signs(written[b].text))
            for (seen, written), own in zip(pages, pairs, strict=True)
            for a, b in own.items()
        ]
        names = commonest_readings(*zip(*both, strict=True)) if both else {}
        pairs = [_by_reading(*page, names) for page in pages]
    return pairs


def _typical(sizes: Sequence[float]) -> float:
    return float(np.quantile(sizes, 0.5, weights=np.add(sizes, 1), method="inverted_cdf"))


def _by_place(seen: Sequence[Seen], written: Sequence[Written]) -> dict[int, int]:
    pairs = {}
    for number, (x, y) in enumerate(line.place for line in seen):
        around = [
            (abs(box[1] + box[3] - 2 * y), other)
            for other, (_, box) in enumerate(written)
            if box and box[0] < x < box[2] and box[1] < y < box[3]
        ]
        if around:
            pairs[number] = min(around)[1]
    return pairs


def _by_outline(seen: Sequence[Seen], written: Sequence[Written], pitch: float) -> dict[int, int]:
    """In order, by the lines' lengths and where their spaces lie."""
    ours = []
    for kinds, columns, _ in seen:
        places = np.rint((columns - columns[:1]) / pitch).astype(int)
        gaps = set(places[np.equal(kinds, GAP)])
        ours.append("".join(" x"[n not in gaps] for n in range(places.max(initial=0) + 1)))
    theirs = ["".join(" x"[sign != " "] for sign in signs(line.text)) for line in written]
    gains = 2 * _SKIPPING - cdist(ours, theirs, scorer=Levenshtein.normalized_distance)
    gains *= np.sqrt(list(map(len, theirs)))
    best = np.zeros((len(ours) + 1, len(theirs) + 1))
    for row, own in enumerate(gains):
        best[row + 1, 1:] = np.maximum.accumulate(np.maximum(best[row, 1:], best[row, :-1] + own))
    pairs, row, column = {}, len(ours), len(theirs)
    while row and column:
        if best[row, column] == best[row, column - 1]:
            column -= 1
        elif best[row := row - 1, column] != best[row + 1, column]:
            pairs[row] = column = column - 1
    return pairs


def _by_reading(
    seen: Sequence[Seen], written: Sequence[Written], names: dict[int, str]
) -> dict[int, int]:
    ours = ["".join(names.get(kind, "?") for kind in line.kinds).replace(" ", "") for line in seen]
    theirs = [line.text.replace(" ", "") for line in written]
    errors = cdist(ours, theirs, scorer=Levenshtein.normalized_distance)
    return {
        int(a): int(b)
        for a, b in zip(*linear_sum_assignment(np.minimum(errors, _ERRORS)), strict=True)
        if errors[a, b] < _ERRORS
        and abs(len(ours[a]) - len(theirs[b])) < _LENGTH * len(theirs[b]) + 1
    }
