"""Scores text against its transcription."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from tf_caps.data.listing import composed
from tf_caps.documents import alignment, direction
from tf_caps.documents.letters import signs, tidied

#: The clusters of a line from the left, and its transcription.
Line = tuple[Sequence[int], str]


def error_rates(pairs: Sequence[tuple[str, str]]) -> dict[str, float]:
    """Of texts and their transcriptions. A space counts, and a line break is a space."""
    texts = [[composed(tidied(each)) for each in pair] for pair in pairs]
    return {
        "character_error_rate": _rate(texts),
        "word_error_rate": _rate([[each.split() for each in pair] for pair in texts]),
    }


def cluster_error_rate(known: Sequence[Line], held_out: Sequence[Line]) -> float:
    """Without spaces, once each cluster is read as the letters that it shows in `known` lines."""
    leftward = direction.runs_right_to_left(text for _, text in (*known, *held_out))

    def swept(line: Line) -> Line:
        letters = direction.swept(composed(tidied(line[1])), leftward).replace(" ", "")
        return line[0][:: -1 if leftward else 1], letters

    lines = list(map(swept, known))
    names = alignment.commonest_readings([x for x, _ in lines], [signs(x) for _, x in lines])
    return _rate(
        [("".join(names.get(k, "?") for k in own), text) for own, text in map(swept, held_out)]
    )


def _rate(pairs: Sequence[Sequence[Sequence[str]]]) -> float:
    errors = sum(Levenshtein.distance(ours, true) for ours, true in pairs)
    return errors / max(sum(len(true) for _, true in pairs), 1)
