"""Chooses, among objects that compete for the same ink, the set that is worth most."""

import numpy as np


def choose(alone: np.ndarray, shared: np.ndarray, most: int | None) -> np.ndarray:
    """A mask [n] of at most `most`, for gains `alone` [n] and pairs' losses `shared` [n,n].

    From a greedy choice, each of the rest is forced in by turn, and stays if the total rises.
    That can swap one object for two, or two for one.
    """
    limit = len(alone) if most is None else most
    chosen, margin = np.zeros(len(alone), bool), alone.copy()
    _settle(chosen, margin, shared, limit, None)
    for _ in range(3):
        before = chosen
        for forced in np.argsort(-alone)[: np.count_nonzero(alone > 0)]:
            if not chosen[forced]:
                trial, own_margin = chosen.copy(), margin - shared[forced]
                trial[forced] = True
                if margin[forced] + _settle(trial, own_margin, shared, limit, forced) > 1e-3:
                    chosen, margin = trial, own_margin
        if chosen is before:
            break
    return chosen


def _settle(
    chosen: np.ndarray, margin: np.ndarray, shared: np.ndarray, limit: int, kept: int | None
) -> float:
    """Drops and adds, in place, while that pays. `margin` is each one's gain given the others."""
    total = 0.0
    while len(margin):
        own = np.where(chosen, margin, np.inf)
        if kept is not None:
            own[kept] = np.inf
        worst, best, count = own.argmin(), np.where(chosen, -np.inf, margin).argmax(), chosen.sum()
        if own[worst] < 0 or count > limit:
            chosen[worst], total = False, total - margin[worst]
            margin += shared[worst]
        elif not chosen[best] and margin[best] > 1e-3 and count < limit:
            chosen[best], total = True, total + margin[best]
            margin -= shared[best]
        else:
            break
    return total


def swaps(alone: np.ndarray, shared: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, ...]:
    """The `chosen` one that each overlaps most, and what the total gains if it takes that place."""
    margin, rival = alone - shared @ chosen, np.argmax(shared * chosen, 1)
    swapped = margin + shared[np.arange(len(rival)), rival] - margin[rival]
    return rival, np.where(chosen, 0, np.maximum(swapped, margin))
