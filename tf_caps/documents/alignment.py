"""Finds which letters of a transcription each glyph stands for, given only the glyphs' kinds."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
from rapidfuzz.distance import Indel

#: The kind of a gap between words. Other kinds count from 0.
GAP = -1
# How often a glyph stands for no letter, for one, two and three, before anything is known.
_LENGTHS = np.array([0.05, 0.85, 0.08, 0.02])
_UNSEEN = -14.0  # the log-probability of a letter that has no glyph
_ROUNDS = 6

Kinds = Sequence[int] | np.ndarray
Letters = Sequence[str]


def aligned(lines: Sequence[Kinds], texts: Sequence[Letters]) -> list[list[str]]:
    """For each glyph of `lines` of kinds, the 0 to 3 letters of its line's text that it shows.

    It is expectation-maximisation: each kind prefers the letters that it stands for elsewhere.
    """
    if not any(map(len, lines)):
        return [[] for _ in lines]
    kinds = np.zeros((len(lines), max(map(len, lines))), int)
    numbers = {"": 0, " ": 1}
    # The number of the letters that end at each place of a text, by how many they are.
    endings = np.zeros((len(_LENGTHS), len(texts), max(map(len, texts)) + 1), int)
    for row, (line, text) in enumerate(zip(lines, texts, strict=True)):
        kinds[row, : len(line)] = np.subtract(line, GAP)
        for length in range(1, len(_LENGTHS)):
            pieces = ("".join(text[end - length : end]) for end in range(length, len(text) + 1))
            own = [numbers.setdefault(each, len(numbers)) for each in pieces]
            endings[length, row, length : len(text) + 1] = own
    sizes = np.array([list(map(len, each)) for each in (lines, texts)])
    prior: Any = sum(
        share * np.bincount(each[each > 0], minlength=len(numbers)) / max(np.sum(each > 0), 1)
        for share, each in zip(_LENGTHS, endings, strict=True)
    )
    prior = np.maximum(prior, 1e-12)
    prior[0] = _LENGTHS[0]
    prior[[" " in each for each in numbers]] *= 0.01
    counts = _near_in_place(kinds, endings[1], sizes, len(numbers))
    for _ in range(_ROUNDS):
        counts[0, :2] += 1
        totals = counts.sum(1, keepdims=True)
        odds = np.log(counts / (totals + 1) + prior * (0.1 + 1 / (totals + 1)))
        shown = _best_paths(odds, kinds, endings, sizes)
        counts = np.zeros_like(counts)
        np.add.at(counts, (kinds[shown >= 0], shown[shown >= 0]), 1)
    known = np.array(list(numbers), object)
    return [known[own[own >= 0]].tolist() for own in shown]


def completed(shown: Letters, text: str) -> list[str]:
    """What each glyph shows, with the letters of `text` that no glyph took."""
    found = list(shown)
    owners = np.repeat(np.arange(len(shown)), [len(each) for each in shown]).tolist()
    for step in reversed(Indel.opcodes("".join(shown), text)):
        if step.tag == "insert" and found:
            place = owners[step.src_start - 1] if step.src_start else 0
            missing = text[step.dest_start : step.dest_end]
            found[place] = found[place] + missing if step.src_start else missing + found[place]
    return found


def votes(lines: Sequence[Kinds], shown: Sequence[Letters]) -> dict[int, collections.Counter[str]]:
    """How often each kind stands for which letters."""
    found = collections.defaultdict[int, collections.Counter[str]](collections.Counter)
    for line, letters in zip(lines, shown, strict=True):
        for kind, each in zip(line, letters, strict=True):
            found[int(kind)][each] += 1
    return dict(found)


def commonest_readings(lines: Sequence[Kinds], texts: Sequence[Letters]) -> dict[int, str]:
    found = votes(lines, aligned(lines, texts))
    return {kind: own.most_common(1)[0][0] for kind, own in found.items()}


def _near_in_place(
    kinds: np.ndarray, letters: np.ndarray, sizes: np.ndarray, count: int
) -> np.ndarray:
    """First counts [kinds,count], from the letters that stand about as far along their line."""
    lengths, others = sizes[..., None, None]
    glyph, letter = np.arange(kinds.shape[1])[:, None], np.arange(letters.shape[1])
    apart = (glyph + 0.5) / np.maximum(lengths, 1) * others - (letter - 0.5)
    row, glyph, letter = np.nonzero(
        (np.abs(apart) < 5) & (glyph < lengths) & (letters[:, None] > 0)
    )
    nearness = np.exp(-np.abs(apart[row, glyph, letter]) / 2)
    cells, places = kinds[row, glyph] * count + letters[row, letter], row * kinds.shape[1] + glyph
    counts = np.ones((kinds.max() + 1, count))
    for _ in range(2 * _ROUNDS):
        # Given a letter, its kinds: or every kind would take the commonest letter.
        weights = nearness * (counts / (counts.sum(0) + 1)).ravel()[cells]
        weights /= np.bincount(places, weights)[places] + 1e-12
        counts = np.bincount(cells, weights, counts.size).reshape(counts.shape).astype(float)
    return counts


def _best_paths(
    odds: np.ndarray, kinds: np.ndarray, endings: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """[lines,glyphs]: the number of each glyph's letters, or -1 beyond the end of its line."""
    places, rows = np.arange(endings.shape[2]), np.arange(len(kinds))
    best = np.broadcast_to(_UNSEEN * places, endings.shape[1:])
    lengths, origins = [], []
    for column in kinds.T:
        options = np.full(endings.shape, -np.inf)
        for length, ending in enumerate(endings[: len(places)]):
            own = odds[column[:, None], ending[:, length:]]
            options[length, :, length:] = best[:, : len(places) - length] + own
        lengths.append(options.argmax(0))
        reached = options.max(0) - _UNSEEN * places
        running = np.maximum.accumulate(reached, 1)
        origins.append(np.maximum.accumulate(np.where(reached >= running, places, 0), 1))
        best = running + _UNSEEN * places
    shown, ends = np.full(kinds.shape, -1), sizes[1].copy()
    for glyph in reversed(range(kinds.shape[1])):
        own = rows[glyph < sizes[0]]
        end = origins[glyph][own, ends[own]]
        length = lengths[glyph][own, end]
        shown[own, glyph], ends[own] = endings[length, own, end], end - length
    return shown
