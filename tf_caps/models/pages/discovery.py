"""Learns an alphabet from strips, with no labels.

It starts from blobs. Each round explains every strip, and sorts the glyphs afresh. Kinds are
proposed for what was drawn badly and for halves that always stand together, and dropped if commoner
ones draw them as well.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from tqdm import trange

from tf_caps.documents.strips import HEIGHT, MARGIN
from tf_caps.errors import UsageError
from tf_caps.models.pages.alphabet import WIDTH, Alphabet, centred, moved, sketched
from tf_caps.models.pages.blobs import blob_views
from tf_caps.models.pages.glyphs import own_ink, shares_missed
from tf_caps.models.pages.grouping import means, merged, pieces, tight_groups
from tf_caps.models.pages.search import Search, one_blas_thread

Found = list[tuple[np.ndarray, np.ndarray]]

_ROUNDS = 6
_MOST_COMPARED = 5000  # views, each with each
_DIRTY = 4  # the misfit of a kind, as a multiple of the usual
_ODD = 0.2  # a glyph's misfit
# Halves lie within this gap and span at most these columns. The rarer is this often with the other.
_GAP, _SPAN, _TIED = 2, 24, 0.6
# A kind is a pair if kinds that are so many times commoner miss less than this share of it.
_COMMONER, _MISSED = 4, 0.08


@one_blas_thread()
def discovered(inks: Sequence[np.ndarray], most: int, seed: int) -> Alphabet:
    """At most `most` kinds for `inks` [HEIGHT,W], the commonest first."""
    random, blobs = np.random.default_rng(seed), [blob_views(ink) for ink in inks]

    def grouped(views: Sequence[np.ndarray]) -> Alphabet:
        return tight_groups(centred(random.permutation(np.concatenate(views))[:_MOST_COMPARED]))

    alphabet = grouped([views for views, _ in blobs])
    for left in trange(_ROUNDS, 0, -1, desc="Learning the alphabet", leave=False, disable=None):
        if not len(alphabet):
            break
        alphabet = _without_pairs(merged(alphabet, most))
        found = Search(alphabet)(inks)
        views = np.concatenate(
            [own_ink(alphabet, ink, *own) for ink, own in zip(inks, found, strict=True)]
        )
        errors = shares_missed(alphabet, sketches := sketched(views))
        kinds = np.where(errors.min(1) < _ODD, errors.argmin(1), -1)
        if left == 1:
            alphabet = means(views, _without_dirt(kinds, errors.min(1)))
            break
        proposed = [grouped([views[kinds < 0], *_in_pieces(blobs, found, errors.min(1))])]
        proposed += [_tied_halves(alphabet, found, views)] * (left > 2)
        alphabet = means(views, pieces(alphabet, sketches, kinds, random)).joined(*proposed)
    if not len(alphabet):
        raise UsageError(
            "No shape stands twice in these pages, so they give no alphabet. Add some."
        )
    return alphabet.subset(np.argsort(-alphabet.counts, kind="stable"))


def _without_dirt(kinds: np.ndarray, misfits: np.ndarray) -> np.ndarray:
    """Glyphs of one piece of type are alike, and blots and scraps of pictures are not."""
    usual = ndimage.median(misfits, kinds, np.arange(kinds.max() + 1))
    return np.where(np.append(usual, 0)[kinds] > _DIRTY * np.median(misfits) + 0.01, -1, kinds)


def _in_pieces(blobs: Found, found: Found, misfits: np.ndarray) -> list[np.ndarray]:
    """The blobs that no glyph draws, or that several draw badly."""
    by_strip, wholes = np.split(misfits, np.cumsum([len(kinds) for kinds, _ in found])), []
    for (views, spans), (_, lefts), own in zip(blobs, found, by_strip, strict=False):
        inside = (lefts + WIDTH / 2 >= spans[:, :1]) & (lefts + WIDTH / 2 < spans[:, 1:])
        count = inside.sum(1)
        wholes.append(views[(count == 0) | ((count > 1) & (inside @ own > _ODD / 2 * count))])
    return wholes


def _tied_halves(alphabet: Alphabet, found: Found, views: np.ndarray) -> Alphabet:
    """Drawings of pairs that seldom stand apart, like the two strokes of a broken h."""
    kinds, lefts = map(np.concatenate, zip(*found, strict=True))
    steps, (starts, stops) = np.diff(lefts), (lefts[:, None] + alphabet.bodies[kinds]).T
    is_close = (steps > 0) & (starts[1:] - stops[:-1] <= _GAP) & (stops[1:] - starts[:-1] < _SPAN)
    rows = np.flatnonzero(is_close)
    neighbours = np.column_stack([kinds[rows], kinds[rows + 1]])
    pairs, numbers, counts = np.unique(neighbours, axis=0, return_inverse=True, return_counts=True)
    chosen = np.flatnonzero(counts > np.maximum(_TIED * np.bincount(kinds)[pairs].min(1), 3))
    drawings = np.zeros((len(chosen), HEIGHT, WIDTH), "f")
    for drawing, pair in zip(drawings, chosen, strict=True):
        own = rows[numbers == pair]
        halves = np.stack([views[own].mean(0), views[own + 1].mean(0)])
        drawing += moved(halves, np.zeros(2), np.median(steps[own]) * np.array([-0.5, 0.5])).sum(0)
    return Alphabet(centred(drawings), counts[chosen])


def _without_pairs(alphabet: Alphabet) -> Alphabet:
    inks = list(np.pad(alphabet.drawings, [(0, 0), (0, 0), (MARGIN, MARGIN)]))
    found = Search(alphabet)(inks, banned=alphabet.counts <= _COMMONER * alphabet.counts[:, None])
    is_kept = np.ones(len(alphabet), bool)
    for kind, (kinds, lefts) in enumerate(found):
        if len(kinds) > 1:
            errors = alphabet.misfits(sketched(own_ink(alphabet, inks[kind], kinds, lefts)))
            is_kept[kind] = errors.min(1).sum() > _MISSED * alphabet.energies[kind]
    return alphabet.subset(is_kept)
