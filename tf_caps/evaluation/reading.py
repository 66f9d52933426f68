"""Scores sequences of clusters against transcriptions, in which spaces do not count."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

#: The clusters of a line in reading order, and its transcription.
Line = tuple[Sequence[int], str]

_ROUNDS = 8
# The odds of a reading that was never counted, by its length. Three letters only bridge a gap.
_UNSEEN = (0.05, 0.02, 0.001, 1e-6)


def readings(lines: Sequence[Line]) -> dict[int, str]:
    """For each cluster, the 0, 1 or 2 letters that it is most often aligned with."""
    lines = [
        (clusters, _letters(text)) for clusters, text in lines if len(clusters) and _letters(text)
    ]
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for clusters, text in lines:
        for place, cluster in enumerate(clusters):
            middle = int((place + 0.5) * len(text) / len(clusters))
            counts[cluster].update(text[max(middle - 1, 0) : middle + 2])
    for _ in range(_ROUNDS):
        former, counts = counts, defaultdict(Counter)
        for clusters, text in lines:
            for cluster, piece in _aligned(clusters, text, former):
                counts[cluster][piece] += len(piece) < 3
    return {cluster: own.most_common(1)[0][0][:2] for cluster, own in counts.items()}


def character_error_rate(lines: Sequence[Line], letters: dict[int, str]) -> float:
    """The edit distance of the lines as `letters` reads them, over their true length."""
    errors = sum(
        Levenshtein.distance("".join(letters.get(each, "?") for each in clusters), _letters(text))
        for clusters, text in lines
    )
    return errors / max(sum(len(_letters(text)) for _, text in lines), 1)


def _letters(text: str) -> str:
    return "".join(text.split())


def _aligned(
    clusters: Sequence[int], text: str, counts: dict[int, Counter[str]]
) -> list[tuple[int, str]]:
    """The likeliest division of `text` among `clusters`, if there is one."""
    ends = range(len(text) + 1)
    pieces = [[text[max(end - size, 0) : end] for end in ends] for size in range(len(_UNSEEN))]
    odds = {
        cluster: np.log(
            [
                [
                    counts[cluster][piece] / (counts[cluster].total() + 3) + unseen / 5
                    for piece in row
                ]
                for row, unseen in zip(pieces, _UNSEEN, strict=True)
            ]
        )
        for cluster in set(clusters)
    }
    best, sizes = np.append(0, np.full(len(text), -np.inf)), []
    for cluster in clusters:
        before = [np.append([-np.inf] * size, best)[: len(best)] for size in range(len(_UNSEEN))]
        sizes.append(np.argmax(before + odds[cluster], 0))
        best = np.max(before + odds[cluster], 0)
    end, found = len(text), []
    for cluster, size in zip(clusters[::-1], sizes[::-1], strict=True):
        found.append((cluster, text[end - size[end] : end]))
        end -= size[end]
    return found if np.isfinite(best[-1]) else []
