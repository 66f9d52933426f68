"""Sorts glyphs into groups, and merges the groups that show one shape."""

import numpy as np
from scipy import sparse

from tf_caps.documents.strips import HEIGHT
from tf_caps.models.pages.alphabet import WIDTH, Alphabet, centred, freedom, misfits, sketched
from tf_caps.models.pages.glyphs import FLOOR

_TIGHT = 0.12  # the squared distance of two sketches of length 1
# Two groups stay apart if their misfit, less its noise and times their size to this power, is more
# than `_DISTINCT`. A low power lets a rare capital count for more than a second e.
_NOISE, _POWER, _DISTINCT = 0.03, 0.3, 0.05
_MOST_PIECES, _ROUNDS = 8, 8


def means(views: np.ndarray, groups: np.ndarray) -> Alphabet:
    """Of the `views` [n,HEIGHT,WIDTH] in each group, without those of group -1."""
    rows = np.flatnonzero(groups >= 0)
    _, numbers, counts = np.unique(groups[rows], return_inverse=True, return_counts=True)
    shares = (1 / counts[numbers].astype("f"), (numbers, rows))
    members = sparse.csr_array(shares, (len(counts), len(views)))
    drawings = members @ views.reshape(len(views), HEIGHT * WIDTH)
    return Alphabet(centred(drawings.reshape(-1, HEIGHT, WIDTH)), counts)


def tight_groups(views: np.ndarray, smallest: int = 2) -> Alphabet:
    """Taken greedily, the densest first. k-means would blur the rare kinds into the common ones."""
    sketches = sketched(views)
    energies = np.sum(sketches**2, 1) + 1e-6
    units, sizes = sketches / np.sqrt(energies)[:, None], np.log(energies + FLOOR)
    near = sparse.csr_array(2 - 2 * units @ units.T + 0.1 * (sizes[:, None] - sizes) ** 2 < _TIGHT)
    groups, free = np.full(len(views), -1), near.sum(1)
    for number in range(len(views)):
        if free[centre := free.argmax()] < smallest:
            break
        members = near.indices[near.indptr[centre] : near.indptr[centre + 1]]
        members = members[groups[members] < 0]
        groups[members] = number
        free -= np.bincount(near[members].indices, minlength=len(free))
        free[members] = 0
    return means(views, groups)


def pieces(
    alphabet: Alphabet, sketches: np.ndarray, kinds: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """[n]: each kind cut into a few groups by shape, whatever the weight of the ink."""
    groups, total = np.full(len(kinds), -1), 0
    for kind in np.unique(kinds[kinds >= 0]):
        rows = np.flatnonzero(kinds == kind)
        points = sketches[rows] - sketches[rows].mean(0)
        points -= points @ alphabet.freedom[kind].T @ alphabet.freedom[kind]
        count = int(np.clip(np.sqrt(len(rows)) / 3 + 0.8, 1, _MOST_PIECES))
        centres = points[random.permutation(len(rows))[:count]]
        for _ in range(_ROUNDS):  # scikit-learn would take longer to start, hundreds of times
            parts = np.argmax(points @ centres.T - np.sum(centres**2, 1) / 2, 1)
            members = np.eye(count, dtype="f")[parts]
            centres = members.T @ points / np.maximum(members.sum(0), 1)[:, None]
        groups[rows], total = total + parts, total + count
    return groups


def merged(alphabet: Alphabet, most: int) -> Alphabet:
    """Joins the two likest kinds, until all are distinct and there are at most `most`."""
    drawings, counts = alphabet.drawings.copy(), alphabet.counts.astype(float)
    sketches, ways = alphabet.sketches.copy(), alphabet.freedom.copy()

    def costs_of(rows: np.ndarray) -> np.ndarray:
        own, energies = sketches[rows], np.einsum("kf,kf->k", sketches, sketches)
        errors = (misfits(own, sketches, ways) + misfits(sketches, own, ways[rows]).T) / 2
        shares = errors / (np.minimum(energies[rows, None], energies) + FLOOR)
        sizes = counts[rows, None] * counts / (counts[rows, None] + counts) + 1e-9
        costs = np.where(counts > 0, (shares - _NOISE / sizes) * sizes**_POWER, np.inf)
        costs[np.arange(len(rows)), rows] = np.inf
        return costs

    costs = costs_of(np.arange(len(counts)))
    for left in range(len(counts), 1, -1):
        a, b = divmod(int(costs.argmin()), len(costs))
        if left <= most and costs[a, b] > _DISTINCT:
            break
        drawings[a] += counts[b] / (counts[a] + counts[b]) * (drawings[b] - drawings[a])
        counts[a], counts[b] = counts[a] + counts[b], 0
        sketches[a], ways[a] = sketched(drawings[[a]])[0], freedom(drawings[[a]])[0]
        costs[b] = costs[:, b] = np.inf
        costs[a] = costs[:, a] = costs_of(np.array([a]))[0]
    return Alphabet(drawings, counts.astype(int)).subset(counts > 0)
