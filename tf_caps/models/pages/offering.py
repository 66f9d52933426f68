"""Which lines of a book would teach its reader most, if a person corrected them."""

import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from tf_caps.models.pages.glyphs import Glyphs
from tf_caps.models.pages.knowledge import Place
from tf_caps.models.pages.reader import Spelling

#: One line in so many is a spot check. Those are offered by chance, so they tell the book's errors.
SPOT_CHECKS = 5
_DOUBT_WEIGHT = 1e-3  # of an unsure letter, in shares of the book that are misread
_SHORT = 8  # glyphs, under which a line is more often dirt than text


class Prospect(NamedTuple):
    """The `kinds` of a line's well-drawn glyphs, and how many letters it is expected to misread."""

    place: Place
    kinds: np.ndarray
    doubt: float

    @classmethod
    def of(cls, place: Place, glyphs: Glyphs, spelling: Spelling, novel_misfit: float) -> Self:
        is_drawn = glyphs.misfits < novel_misfit
        is_ordinary = len(is_drawn) >= _SHORT and is_drawn.mean() > 0.8
        doubt = min(float(np.sum(1 - spelling.confidence)), 3)
        return cls(place, glyphs.kinds[is_drawn & is_ordinary], doubt * is_ordinary)


def is_spot_check(place: Place) -> bool:
    return _lot(place) % SPOT_CHECKS == 0


def spot_checks(examples: int, corrected: Iterable[Place]) -> list[bool]:
    """Which lines are spot checks: first of so many transcribed `examples`, then of the others."""
    return [*(n % SPOT_CHECKS == 0 for n in range(examples)), *map(is_spot_check, corrected)]


def teaching_order(
    waiting: Sequence[Prospect], taught: Sequence[np.ndarray], counts: np.ndarray, checked: int = 0
) -> Iterator[int]:
    """Numbers of `waiting` lines, given the kinds of those `taught` and the `counts` [K] of all.

    `checked` of the taught lines were spot checks. If that is too few, the missing ones come first.
    """
    checks = [n for n, each in enumerate(waiting) if is_spot_check(each.place)]
    by_chance = iter(sorted(checks, key=lambda n: _lot(waiting[n].place)))
    by_worth = _by_worth(waiting, set(checks), taught, counts)
    for turn in itertools.count(len(taught) + 1):
        is_due = checked < turn // SPOT_CHECKS
        sources = (by_chance, by_worth) if is_due else (by_worth, by_chance)
        if (number := next(itertools.chain(*sources), None)) is None:
            return
        checked += is_spot_check(waiting[number].place)
        yield number


def _by_worth(
    waiting: Sequence[Prospect],
    left_out: set[int],
    taught: Sequence[np.ndarray],
    counts: np.ndarray,
) -> Iterator[int]:
    """A kind that was shown n times is taken to be misread once in (1 + n)² times."""
    nothing = np.zeros(0, int)
    seen = np.bincount(np.concatenate([nothing, *taught]), minlength=len(counts))
    kinds = np.concatenate([nothing, *(each.kinds for each in waiting)])
    rows = np.repeat(np.arange(len(waiting)), [len(each.kinds) for each in waiting])
    holds = sparse.csr_array((np.ones(len(kinds)), (rows, kinds)), (len(waiting), len(counts)))
    doubts = _DOUBT_WEIGHT * np.array([each.doubt for each in waiting])
    doubts[list(left_out)] = -np.inf
    for _ in range(len(waiting) - len(left_out)):
        gains, before = holds.copy(), 1 + seen[holds.indices]
        gains.data = before**-2.0 - (before + holds.data) ** -2.0
        best = int(np.argmax(gains @ (counts / counts.sum()) + doubts))
        seen, doubts[best] = seen + holds[[best]].toarray()[0], -np.inf
        yield best


def _lot(place: Place) -> int:
    return zlib.crc32(str(place).encode())
