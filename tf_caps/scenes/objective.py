"""The one objective by which a set of objects is judged, in nats:

    what the drawings add to the log-likelihood of the ink
    + for each object: its latents' log-prior + the proposer's belief in it - a price
    - for each two objects: a price for crowding

Drawings combine as their maximum. Under normal noise, a pixel drawn at the level v gains the
integral of (ink - t) / variance for t from 0 to v. So each drawing covers a few levels of each of
its pixels, every level has a worth, and a set gains the worth of all that it covers. Counting no
more than pairs, the objective is then a sum of each object's worth less each pair's loss.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tf_caps.scenes.artist import Artist, Objects

PIXEL_DEVIATION = 0.25
#: Neighbouring pixels err together, so scores differ about this many times more than odds do.
TEMPERATURE = 10.0
_LEVELS = (np.arange(4, dtype="float32") + 0.5) / 4
_NEVER = 1e3


class Prices(NamedTuple):
    """The weights of the objective's terms.

    Attributes:
        stiffness: of the latents' prior.
        trust: of the proposer's logit, to which `credit` is added.
        small: one that gains less is spared some of the proposer's doubt, or no dot would pay.
        each: the price of any object.
        touch: of two that touch, which keeps scraps from patching a whole.
        reach: two of one kind that lie nearer than this many pixels are never both chosen.
    """

    stiffness: float
    trust: float
    credit: float
    small: float
    each: float
    touch: float = 0.0
    reach: int = 0


SIDE_BY_SIDE = Prices(stiffness=30, trust=15, credit=0, small=250, each=10, touch=60)
_OVERLAPPING = Prices(stiffness=3, trust=40, credit=2.5, small=50, each=2, reach=7)


def prices_for(artist: Artist) -> Prices:
    return _OVERLAPPING if artist.overlaps else SIDE_BY_SIDE


def terms(
    ink: np.ndarray, pool: Objects, artist: Artist, prices: Prices
) -> tuple[np.ndarray, np.ndarray]:
    """What each of the `pool` is worth alone [n], and what each pair loses of that [n,n]."""
    alone, shared = gains(pool.views(ink), pool.drawings, pool.corners)
    prior = -prices.stiffness / 2 * (pool.latents**2 @ artist.slack)
    trust = prices.trust * np.clip(alone / prices.small, 0.1, 1)
    worth = alone + prior + trust * (pool.logits + prices.credit) - prices.each
    is_twice = (pool.kinds[:, None] == pool.kinds) & (pool.distances() < prices.reach)
    crowding = prices.touch + _NEVER * is_twice
    return worth, shared + crowding * (shared > 0)


def gains(views: np.ndarray, drawings: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, ...]:
    """The likelihood's part, for `drawings` of `views` [n,H,W,C] at top left `corners` [n,2].

    Returns:
        What each gains alone [n], and what each pair loses of that if both are chosen [n,n].
    """
    row, y, x, channel, level = np.nonzero(drawings[..., None] > _LEVELS)
    corners = corners - corners.min(0)
    cells = (y + corners[row, 0], x + corners[row, 1], channel, level)
    shape = (*(corners.max(0) + views.shape[1:3]), views.shape[3], len(_LEVELS))
    unit = 1 / (len(_LEVELS) * views.shape[3] * PIXEL_DEVIATION**2)
    worth = unit * (views[row, y, x, channel] - _LEVELS[level])
    places, sizes = (row, np.ravel_multi_index(cells, shape)), (len(drawings), np.prod(shape))
    covered = sparse.csr_array((np.ones_like(worth), places), sizes)
    at_stake = sparse.csr_array((np.maximum(worth, 0), places), sizes)
    shared = (at_stake @ covered.T).toarray()
    np.fill_diagonal(shared, 0)
    return np.bincount(row, worth, len(drawings)), shared
