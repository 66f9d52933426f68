"""Explains the ink of a page as objects: the proposer suggests, and the likelihood decides."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy import ndimage

from tf_caps.figure.page import Page
from tf_caps.models.gcae.scenes import blobs, selection
from tf_caps.models.gcae.scenes.proposer import STRIDE
from tf_caps.models.gcae.score import TEMPERATURE

if TYPE_CHECKING:
    from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder

#: The most other objects that share an object's mixture while it is refined.
NEIGHBORS = 2

_WINDOW = 160  # the side of the square of ink whose objects are settled at once
_KINDS_AT_A_PLACE = 5
# A proposal is given up once taking it in would lose more than this share of its own gain.
_HOPELESS = 0.25
_SETTLED, _TWICE = 1e5, 1e3


class _Manner(NamedTuple):
    """How objects are chosen, in nats.

    Attributes:
        stiffness: the weight of the latents' prior.
        trust: what one more logit of the proposer is worth.
        cost: of any object.
        touch: the cost of two that touch, which keeps scraps from patching a whole.
        bridge: the cost of one that lies on two blobs, as a pair of narrow letters would.
        faintest: the lowest logit of a proposal that is tried.
        credit: what is added to each logit.
        small: one that gains less is spared some of the proposer's doubt, or no dot would pay.
        reach: two of one kind that touch, and lie nearer than this, are one object.
    """

    stiffness: float
    trust: float
    cost: float
    touch: float
    bridge: float
    faintest: float
    credit: float
    small: float
    reach: int


# A run on scenes need only part its objects here, since it reads each again alone. A run on single
# objects meets ones that lie on top of each other, whose kinds must be settled together.
_PARTING = _Manner(30.0, 15.0, 10.0, 60.0, 120.0, -5.0, 0.0, 250.0, 0)
_UNTANGLING = _Manner(3.0, 40.0, 2.0, 0.0, 0.0, -3.5, 2.5, 50.0, 7)
# A proposal is tried with so many others that it overlaps, in so many turns.
_PARTNERS, _TURNS = 4, 2
_PILE = 150.0  # the most that two objects in one place cost, in nats
_PRINT = 0.2  # the most variety that print has
# Factors on the prior of two log-scales, the angle, the shear and the shift.
_SLACK = (0.5, 0.5, 0.5, 0.05, 0.2, 0.2)


class Objects(NamedTuple):
    """n objects, each in a view whose top left corner is a row of `corners` [n,2]."""

    kinds: np.ndarray
    corners: np.ndarray
    latents: np.ndarray
    drawings: np.ndarray
    logits: np.ndarray
    gains: np.ndarray
    confidence: np.ndarray

    def rows(self, index: np.ndarray) -> Self:
        return type(self)(*(each[index] for each in self))

    def moved(self, offset: np.ndarray) -> Self:
        return self._replace(corners=self.corners + offset)

    def joined(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))


def parse(
    model: "GenerativeCapsuleAutoencoder", page: Page, cell: float, steps: int, most: int | None
) -> Iterator[tuple[Objects, np.ndarray]]:
    """Window by window, the objects of `page` and their views [n,H,W,C] without their neighbours.

    A window holds a margin of its surroundings, with the objects that were settled there. So one on
    its edge is found once. `most` is the limit for each window.
    """
    view = np.array(model.config.shape[:2])
    margin, size = -(-view // 4) * 4, page.size(cell)
    recent = _proposed(model, np.zeros((4, 4, model.config.shape[2]), "float32")).rows(np.arange(0))
    for corner in itertools.product(*(range(0, side, _WINDOW) for side in size)):
        start, end = (
            corner - margin,
            np.minimum(np.add(corner, _WINDOW), -(-np.array(size) // 4) * 4),
        )
        ink = page.ink(cell, model.config.shape[2], *map(range, start, end + margin))
        recent = recent.rows(recent.corners[:, 0] >= start[0])
        is_inside = np.all((recent.corners >= start) & (recent.corners + view <= end + margin), 1)
        found = _explained(model, ink, recent.rows(is_inside).moved(-start), steps, most)
        is_own = np.all(found.corners + start + view / 2 < np.where(end < size, end, np.inf), 1)
        is_own &= found.logits < _SETTLED
        own = found.rows(is_own).moved(start)
        recent = recent.joined(own._replace(logits=own.logits + 2 * _SETTLED))
        if is_own.any():
            yield own, _apart(ink, found)[is_own]


def _explained(
    model: "GenerativeCapsuleAutoencoder",
    ink: np.ndarray,
    settled: Objects,
    steps: int,
    most: int | None,
) -> Objects:
    pool = _proposed(model, ink)
    if not len(pool.kinds):
        return pool
    pool, most = settled.joined(pool), most and most + len(settled.kinds)
    slack = np.ones(model.config.latent_size, "float32")
    if model.config.scenes:  # what varies more than print does must be free to bend
        slack *= np.clip(_PRINT / (model.variety.numpy() + 1e-6), 0.5, 1).round(1) ** 2
    elif model.config.framing:  # it learned from upright objects of one size and place
        slack[model.config.code_size :][:6] = _SLACK
    # Alone, a capsule must be stiff, or it would swell to cover its neighbours' ink.
    nobody = np.full((len(pool.kinds), NEIGHBORS), -1)
    pool = _refined(model, ink, pool, nobody, (steps // 2, tuple(_PARTING.stiffness * slack)))
    manner = _manner(model)
    worth, shared = _weighed(ink, pool, manner, slack)
    if model.config.scenes:
        chosen = selection.choose(worth, shared, most)
        if not chosen.any():
            return pool.rows(chosen)
        rival, change = _swaps(worth, shared, chosen)
        keep = chosen | (change > -_HOPELESS * np.maximum(worth, worth[rival]))
        pool, others = (
            pool.rows(keep),
            _neighbors(pool.rows(keep), chosen[keep], shared[keep][:, keep]),
        )
    else:
        pool, others = _paired(pool, worth, shared)
    for _ in range(1 if model.config.scenes else _TURNS):
        pool = _refined(model, ink, pool, others, (steps // 2, tuple(manner.stiffness * slack)))
    worth, shared = _weighed(ink, pool, manner, slack)
    chosen = selection.choose(worth, shared, most)
    if not manner.touch:
        doubt = _doubt_of_piles(pool.corners, chosen, manner.reach) * (shared > 0)
        if doubt.any():
            shared += doubt
            chosen = selection.choose(worth, shared, most)
    confidence = _confidence(pool, chosen, *_swaps(worth, shared, chosen))
    return pool._replace(gains=worth - shared @ chosen, confidence=confidence).rows(chosen)


def _doubt_of_piles(corners: np.ndarray, chosen: np.ndarray, reach: int) -> np.ndarray:
    """[n,n] in nats. Where most objects lie alone, two in one place are more likely one."""
    is_piled = np.abs(corners[:, None] - corners).max(2) < 2 * reach
    np.fill_diagonal(is_piled, False)
    piled = is_piled[chosen][:, chosen].any(1).sum()
    return _PILE * np.clip(np.log((chosen.sum() - piled + 1) / (piled + 1)), 0, 1) * is_piled


def _manner(model: "GenerativeCapsuleAutoencoder") -> _Manner:
    if not model.config.scenes:
        return _UNTANGLING
    # Handwriting and cells often fall into several blobs, as print seldom does.
    return _PARTING if model.variety.numpy() <= _PRINT else _PARTING._replace(bridge=0.0)


def _weighed(
    ink: np.ndarray, pool: Objects, manner: _Manner, slack: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What each is worth alone [n], and what each pair loses of that [n,n]."""
    alone, shared = selection.gains(ink, pool.drawings, pool.corners)
    prior = -manner.stiffness / 2 * (pool.latents**2 @ slack)
    trust = manner.trust * np.clip(alone / manner.small, 0.1, 1)
    worth = alone + prior + trust * (pool.logits + manner.credit) - manner.cost
    if manner.bridge:
        worth -= manner.bridge * _straddling(ink, pool)
    is_near = np.abs(pool.corners[:, None] - pool.corners).max(2) < manner.reach
    is_same = is_near & (pool.kinds[:, None] == pool.kinds) & (shared > 0)
    return worth, shared + manner.touch * (shared > 0) + _TWICE * is_same


def _straddling(ink: np.ndarray, pool: Objects) -> np.ndarray:
    """[n], from 0 for a drawing that lies on one blob, to 1 if a quarter of it lies on others."""
    labels = blobs.with_marks(ink, pool.drawings.shape[1:3])
    numbers, count = _views(labels, pool), labels.max() + 1
    cells = numbers + count * np.arange(len(numbers))[:, None, None]
    drawn = pool.drawings.max(3) * (numbers > 0)
    covered = np.bincount(cells.ravel(), drawn.ravel(), count * len(numbers)).reshape(-1, count)
    return np.interp(1 - covered.max(1) / (covered.sum(1) + 1e-6), (0.1, 0.25), (0, 1))


def _swaps(worth: np.ndarray, shared: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, ...]:
    """The chosen one that each overlaps most, and what the total gains if it takes that place."""
    margin, rival = worth - shared @ chosen, np.argmax(shared * chosen, 1)
    swapped = margin + shared[np.arange(len(rival)), rival] - margin[rival]
    return rival, np.where(chosen, 0, np.maximum(swapped, margin))


def _paired(pool: Objects, worth: np.ndarray, shared: np.ndarray) -> tuple[Objects, np.ndarray]:
    """The pool, then a copy of both halves of each promising pair, and each one's neighbours."""
    is_new = pool.logits < _SETTLED
    added = np.where((shared > 0) & is_new & is_new[:, None], worth - shared, -np.inf)
    best = np.argsort(-added, 1)[:, :_PARTNERS]
    first, rank = np.nonzero(np.take_along_axis(added, best, 1) > -_HOPELESS * worth[:, None])
    pairs = np.unique(np.sort(np.column_stack([first, best[first, rank]]), 1), axis=0)
    rows = np.concatenate([np.arange(len(worth)), pairs.ravel()])
    others = np.full((len(rows), NEIGHBORS), -1)
    others[len(worth) :, 0] = len(worth) + (np.arange(pairs.size) ^ 1)
    return pool.rows(rows), others


def _proposed(model: "GenerativeCapsuleAutoencoder", ink: np.ndarray) -> Objects:
    """The peaks of each kind's map whose views lie on `ink`."""
    config, logits = model.config, model.propose(ink)
    is_peak = (logits == ndimage.maximum_filter(logits, (3, 3, 1))) & (
        logits > _manner(model).faintest
    )
    if config.num_clusters > _KINDS_AT_A_PLACE:
        nearby = ndimage.maximum_filter(np.where(is_peak, logits, -np.inf), (3, 3, 1))
        is_peak &= logits >= np.partition(nearby, -_KINDS_AT_A_PLACE)[..., -_KINDS_AT_A_PLACE, None]
    *place, kinds = np.nonzero(is_peak)
    view, count = np.array(config.shape[:2]), len(kinds)
    corners = STRIDE * np.column_stack(place) + 1 - view // 2
    latents = np.zeros((count, config.latent_size), "float32")
    blank = np.zeros((count, *config.shape), "float32")
    pool = Objects(
        kinds.astype("int32"), corners, latents, blank, logits[is_peak], *np.ones((2, count))
    )
    pool = pool.rows(np.all((corners >= 0) & (corners + view <= ink.shape[:2]), 1))
    return pool.rows(_views(ink, pool).max((1, 2, 3), initial=0) > 0.3)


def _neighbors(pool: Objects, chosen: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """[n,NEIGHBORS]: the nearest chosen ones, less the one whose place each would take; or -1."""
    rows = np.arange(len(chosen))
    distances = np.linalg.norm(pool.corners[:, None] - pool.corners, axis=2)
    distances[:, ~chosen] = np.inf
    distances[rows, np.where(chosen, rows, np.argmax(shared * chosen, 1))] = np.inf
    nearest = np.argsort(distances, 1)[:, :NEIGHBORS]
    nearest[np.take_along_axis(distances, nearest, 1) > pool.drawings.shape[1]] = -1
    return np.pad(nearest, [(0, 0), (0, NEIGHBORS - nearest.shape[1])], constant_values=-1)


def _refined(
    model: "GenerativeCapsuleAutoencoder",
    ink: np.ndarray,
    pool: Objects,
    others: np.ndarray,
    settings: tuple[int, tuple[float, ...]],
) -> Objects:
    offsets = np.float32(pool.corners[others] - pool.corners[:, None])
    around = pool.kinds[others], pool.latents[others], offsets, np.float32(others >= 0)
    given = _views(ink, pool), pool.kinds, pool.latents, *around
    latents, drawings = model.in_batches("refine_among", *given, settings=settings)
    return pool._replace(latents=latents, drawings=drawings)


def _confidence(
    pool: Objects, chosen: np.ndarray, rival: np.ndarray, change: np.ndarray
) -> np.ndarray:
    """[n]: each chosen one's share of the evidence, against other kinds in its place."""
    odds = np.zeros((len(rival), pool.kinds.max(initial=0) + 1))
    np.maximum.at(odds, (rival, pool.kinds), np.exp(np.minimum(change, 0) / TEMPERATURE) * ~chosen)
    odds[np.arange(len(rival)), pool.kinds] = 1
    return 1 / odds.sum(1)


def _views(ink: np.ndarray, pool: Objects) -> np.ndarray:
    rows, columns = (
        pool.corners[:, axis, None] + np.arange(pool.drawings.shape[axis + 1]) for axis in (0, 1)
    )
    return ink[rows[:, :, None], columns[:, None]]


def _apart(ink: np.ndarray, found: Objects) -> np.ndarray:
    """Each object's view, without the ink that lies nearer to another's drawing or far from all."""
    own = found.drawings.max(3, keepdims=True)
    near, total = ndimage.gaussian_filter(own, (0, 1.2, 1.2, 0)), np.zeros_like(ink[..., :1])
    for (top, left), each in zip(found.corners, near, strict=True):
        total[top : top + each.shape[0], left : left + each.shape[1]] += each
    share = near / (_views(total, found) + 0.01)
    return _views(ink, found) * np.clip(np.maximum(4 * share - 1.5, 2 * own - 0.4), 0, 1)
