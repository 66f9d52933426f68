"""Chooses, among drawings that compete for the same ink, the set that explains most of it.

Drawings combine as their maximum. Under normal noise, a pixel drawn at the level v gains the
integral of (ink - t) / variance for t from 0 to v. So each drawing covers a few levels of each of
its pixels, every level has a worth, and a set gains the worth of all that it covers.
"""

import numpy as np
from scipy import sparse

from tf_caps.models.gcae.capsules import PIXEL_DEVIATION

_LEVELS = (np.arange(4, dtype="float32") + 0.5) / 4


def gains(ink: np.ndarray, drawings: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, ...]:
    """In nats, for `drawings` [n,H,W,C] whose top left `corners` [n,2] lie on `ink` [h,w,C].

    Returns:
        What each gains alone [n], and what each pair loses of that if both are chosen [n,n].
    """
    row, y, x, channel, level = np.nonzero(drawings[..., None] > _LEVELS)
    cells = (y + corners[row, 0], x + corners[row, 1], channel, level)
    shape = (*ink.shape, len(_LEVELS))
    unit = 1 / (len(_LEVELS) * ink.shape[2] * PIXEL_DEVIATION**2)
    worth = unit * (ink[cells[:3]] - _LEVELS[level])
    places, sizes = (row, np.ravel_multi_index(cells, shape)), (len(drawings), np.prod(shape))
    covered = sparse.csr_array((np.ones_like(worth), places), sizes)
    at_stake = sparse.csr_array((np.maximum(worth, 0), places), sizes)
    shared = (at_stake @ covered.T).toarray()
    np.fill_diagonal(shared, 0)
    return np.bincount(row, worth, len(drawings)), shared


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
