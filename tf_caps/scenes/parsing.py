"""Searches for the set of objects that the objective values most, window by window."""

import itertools

import numpy as np
from scipy import ndimage

from tf_caps.scenes import objective, selection
from tf_caps.scenes.artist import Artist, Neighbors, Objects
from tf_caps.scenes.objective import SIDE_BY_SIDE, TEMPERATURE
from tf_caps.scenes.proposer import STRIDE

_WINDOW = 160  # the side of the square of ink whose objects are settled at once
# A proposal needs this logit, or this one if it will also be tried in pairs.
_FAINTEST, _FAINTEST_IN_PAIRS = -5.0, -3.5
_KINDS_AT_A_PLACE = 5
# A proposal is given up once taking it in would lose more than this share of its own gain.
_HOPELESS = 0.25
_NEIGHBORS = 2  # the most others that share an object's mixture while it is refined
_PARTNERS, _TURNS = 4, 2  # a proposal is tried with so many that it overlaps, in so many turns


def parse(artist: Artist, ink: np.ndarray, steps: int, most: int | None = None) -> Objects:
    """The objects of `ink` [h,w,C], with at most `most` in a window. Their views may overhang it.

    A window also holds a margin of its surroundings. The objects that were settled there keep
    their ink, so that one on the edge between two windows is found once.
    """
    view, size = np.array(artist.typical.shape[1:3]), np.array(ink.shape[:2])
    margin = -(-view // 4) * 4  # the proposer needs multiples of four
    padded = np.pad(ink, [*np.column_stack([margin, margin + -size % 4]), (0, 0)])
    recent = artist.blank(0)
    found = [recent]
    for corner in map(np.array, itertools.product(*(range(0, side, _WINDOW) for side in size))):
        window = padded[tuple(map(slice, corner, corner + _WINDOW + 2 * margin))]
        if not (pool := proposed(artist, window)).size:
            continue
        # Settled objects may overhang the window, so it gets one more view of room on each side.
        start = corner - margin - view
        window = np.pad(window, [*np.column_stack([view, view]), (0, 0)])
        recent = recent.rows(recent.corners[:, 0] >= start[0])
        settled = _moved(recent, -start)
        is_near = (settled.corners >= 0) & (settled.corners + view <= window.shape[:2])
        new = _explained(
            artist, window, settled.rows(is_near.all(1)), _moved(pool, view), steps, most
        )
        new, end = _moved(new, start), np.where(corner + _WINDOW < size, corner + _WINDOW, np.inf)
        found.append(new.rows(np.all(new.corners + view / 2 < end, 1)))
        recent = recent.joined(found[-1])
    return Objects.joined(*found)


def proposed(artist: Artist, ink: np.ndarray) -> Objects:
    """The peaks of each kind's map whose views lie on `ink`, and hold some of it."""
    if ink.max() <= 0.3:
        return artist.blank(0)
    logits, view = artist.propose(ink), np.array(artist.typical.shape[1:3])
    is_peak = logits == ndimage.maximum_filter(logits, (3, 3, 1))
    is_peak &= logits > (_FAINTEST_IN_PAIRS if artist.overlaps else _FAINTEST)
    if logits.shape[2] > _KINDS_AT_A_PLACE:
        nearby = ndimage.maximum_filter(np.where(is_peak, logits, -np.inf), (3, 3, 1))
        is_peak &= logits >= np.partition(nearby, -_KINDS_AT_A_PLACE)[..., -_KINDS_AT_A_PLACE, None]
    *place, kinds = np.nonzero(is_peak)
    corners = STRIDE * np.column_stack(place) + 1 - view // 2
    pool = artist.blank(len(kinds))
    pool = pool._replace(kinds=kinds.astype("int32"), corners=corners, logits=logits[is_peak])
    pool = pool.rows(np.all((corners >= 0) & (corners + view <= ink.shape[:2]), 1))
    return pool.rows(pool.views(ink).max((1, 2, 3), initial=0) > 0.3)


def _explained(
    artist: Artist, ink: np.ndarray, settled: Objects, pool: Objects, steps: int, most: int | None
) -> Objects:
    """Those of the `pool` that best explain the `ink` which the `settled` objects leave."""
    prices = objective.prices_for(artist)

    def weighed(pool: Objects) -> tuple[np.ndarray, np.ndarray]:
        worth, shared = objective.terms(ink, pool.joined(settled), artist, prices)
        own = slice(pool.size)
        return worth[own] - shared[own, pool.size :].sum(1), shared[own, own]

    def refined(pool: Objects, others: np.ndarray, stiffness: float) -> Objects:
        every = pool.joined(settled)
        offsets = (every.corners[others] - pool.corners[:, None]).astype("f")
        around = every.kinds[others], every.latents[others], offsets, (others >= 0).astype("f")
        given = pool.views(ink), pool.kinds, pool.latents, Neighbors(*around)
        latents, drawings = artist.refine(*given, steps // 2, tuple(stiffness * artist.slack))
        return pool._replace(latents=latents, drawings=drawings)

    # Alone, a drawing must be stiff, or it would swell to cover its neighbours' ink.
    pool = refined(pool, np.full((pool.size, _NEIGHBORS), -1), SIDE_BY_SIDE.stiffness)
    worth, shared = weighed(pool)
    if artist.overlaps:
        pool, others = _paired(pool, worth, shared)
    else:
        pool, others = _promising(
            pool, settled, worth, shared, selection.choose(worth, shared, most)
        )
    if not pool.size:
        return pool
    for _ in range(_TURNS if artist.overlaps else 1):
        pool = refined(pool, others, prices.stiffness)
    worth, shared = weighed(pool)
    chosen = selection.choose(worth, shared, most)
    confidence = _confidence(pool, chosen, *selection.swaps(worth, shared, chosen))
    return pool._replace(gains=worth - shared @ chosen, confidence=confidence).rows(chosen)


def _paired(pool: Objects, worth: np.ndarray, shared: np.ndarray) -> tuple[Objects, np.ndarray]:
    """The pool, then a copy of both halves of each promising pair, and each one's neighbours."""
    added = np.where(shared > 0, worth - shared, -np.inf)
    best = np.argsort(-added, 1)[:, :_PARTNERS]
    first, rank = np.nonzero(np.take_along_axis(added, best, 1) > -_HOPELESS * worth[:, None])
    pairs = np.unique(np.sort(np.column_stack([first, best[first, rank]]), 1), axis=0)
    rows = np.concatenate([np.arange(pool.size), pairs.ravel()])
    others = np.full((len(rows), _NEIGHBORS), -1)
    others[pool.size :, 0] = pool.size + (np.arange(pairs.size) ^ 1)
    return pool.rows(rows), others


def _promising(
    pool: Objects, settled: Objects, worth: np.ndarray, shared: np.ndarray, chosen: np.ndarray
) -> tuple[Objects, np.ndarray]:
    """The `chosen` and their close rivals, and each one's neighbours among those and the `settled`.

    A rival has the neighbours of the one whose place it would take.
    """
    rival, change = selection.swaps(worth, shared, chosen)
    keep = chosen | (change > -_HOPELESS * np.maximum(worth, worth[rival])) & chosen.any()
    distances = np.linalg.norm(pool.corners[:, None] - pool.joined(settled).corners, axis=2)
    distances[np.arange(pool.size), np.where(chosen, np.arange(pool.size), rival)] = np.inf
    distances[:, np.flatnonzero(~chosen)] = np.inf
    distances = distances[keep][:, np.append(keep, np.ones(settled.size, bool))]
    distances = np.pad(distances, [(0, 0), (0, _NEIGHBORS)], constant_values=np.inf)
    nearest = np.argsort(distances, 1)[:, :_NEIGHBORS]
    nearest[np.take_along_axis(distances, nearest, 1) > pool.drawings.shape[1]] = -1
    return pool.rows(keep), nearest


def _confidence(
    pool: Objects, chosen: np.ndarray, rival: np.ndarray, change: np.ndarray
) -> np.ndarray:
    odds = np.zeros((pool.size, pool.kinds.max() + 1))
    np.maximum.at(odds, (rival, pool.kinds), np.exp(np.minimum(change, 0) / TEMPERATURE) * ~chosen)
    odds[np.arange(pool.size), pool.kinds] = 1
    return 1 / odds.sum(1)


def _moved(objects: Objects, offset: np.ndarray) -> Objects:
    return objects._replace(corners=objects.corners + offset)
