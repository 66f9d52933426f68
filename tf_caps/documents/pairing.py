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
    """A line's `kinds` in the order of reading, with `GAP`s, and the `columns` of those.

    Its `path` [n,2] runs through its middle, in shares of the page.
    """

    kinds: np.ndarray
    columns: np.ndarray
    path: np.ndarray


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


def as_found(seen: Sequence[Seen], written: Sequence[Written], way: int) -> list[Written]:
    """Joins the `written` lines that lie side by side on one that was `seen`, such as a page's
    number and its title. `way` is -1 for a script that runs leftwards.
    """
    rows: dict[int, list[Written]] = {}
    for number, line in enumerate(written):
        row = rows.setdefault(_passing(seen, line, default=-1 - number), [])
        if line.box and any(
            x.box and x.box[0] < (line.box[0] + line.box[2]) / 2 < x.box[2] for x in row
        ):
            row = rows.setdefault(-1 - number, [])
        row.append(line)
    ordered = (sorted(row, key=lambda x: way * x.box[0] if x.box else 0) for row in rows.values())
    return [
        max(row, key=lambda x: len(x.text))._replace(text=" ".join(x.text for x in row))
        for row in ordered
    ]


def _passing(seen: Sequence[Seen], line: Written, default: int) -> int:
    """The seen line that runs most nearly through the middle of a written one's box."""
    if not line.box:
        return default
    left, top, right, bottom = line.box
    misses = [
        (np.abs(y[is_inside] - (top + bottom) / 2).mean(), number)
        for number, (x, y) in enumerate(each.path.T for each in seen)
        if (is_inside := (x > left) & (x < right) & (y > top) & (y < bottom)).any()
    ]
    return min(misses, default=(0, default))[1]


def _by_place(seen: Sequence[Seen], written: Sequence[Written]) -> dict[int, int]:
    pairs = {_passing(seen, line, -1): number for number, line in enumerate(written)}
    return {number: pairs[number] for number in pairs if number >= 0}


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
