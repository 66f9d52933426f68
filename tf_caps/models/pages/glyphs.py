"""The glyphs of lines: where each lies, its own ink, and which kind draws that best."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tf_caps.models.pages.alphabet import WIDTH, Alphabet, moved, sketched
from tf_caps.models.pages.search import Search, one_blas_thread

#: Squared ink that is added to a glyph's own, so that a dot's misfit is not all noise.
FLOOR = 10.0
_TEMPERATURE = 0.35  # of the evidence, as a share of the best kind's misfit


class Glyphs(NamedTuple):
    """The n glyphs of a strip, from the left.

    Attributes:
        kinds: [n].
        lefts: [n], the first column of each one's drawing.
        misfits: [n], the squared error of its drawing, as a share of its squared ink.
        confidence: [n], from 0 to 1, its kind's share of the evidence.
    """

    kinds: np.ndarray
    lefts: np.ndarray
    misfits: np.ndarray
    confidence: np.ndarray

    def joined(self, other: Self, offset: int) -> Self:
        """With those of an `other` strip, which begins at the column `offset`."""
        both = zip(self, other._replace(lefts=other.lefts + offset), strict=True)
        return type(self)(*map(np.concatenate, both))


@one_blas_thread()
def explained(alphabet: Alphabet, search: Search, inks: Sequence[np.ndarray]) -> list[Glyphs]:
    """The search finds the places. Each glyph, freed of its neighbours, then chooses its kind."""
    found = []
    for ink, (kinds, lefts) in zip(inks, search(inks), strict=True):
        errors = shares_missed(alphabet, sketched(own_ink(alphabet, ink, kinds, lefts)))
        least = errors.min(1, keepdims=True)
        odds = np.exp((least - errors) / (_TEMPERATURE * least + 1e-4))
        found.append(Glyphs(errors.argmin(1), lefts, least[:, 0], 1 / odds.sum(1)))
    return found


def shares_missed(alphabet: Alphabet, sketches: np.ndarray) -> np.ndarray:
    """[n,K]"""
    return alphabet.misfits(sketches) / (np.sum(sketches**2, 1, keepdims=True) + FLOOR)


def strip_misfit(alphabet: Alphabet, ink: np.ndarray, glyphs: Glyphs) -> float:
    """The share of a strip's squared ink that its glyphs miss, or that lies outside of them."""
    boxes, is_outside = alphabet.boxes[glyphs.kinds], np.ones(ink.shape[1], bool)
    for start, stop in glyphs.lefts[:, None] + boxes[:, :2]:
        is_outside[max(start - 2, 0) : stop + 2] = False
    energies, outside = alphabet.energies[glyphs.kinds] + FLOOR, np.sum(ink[:, is_outside] ** 2)
    return float((glyphs.misfits @ energies + outside + 1e-3) / (energies.sum() + outside + 1e-3))


def drawn(alphabet: Alphabet, glyphs: Glyphs, width: int) -> np.ndarray:
    """[HEIGHT,width]: the strip as the capsules draw it."""
    picture = np.zeros((alphabet.drawings.shape[1], width + 2 * WIDTH), "f")
    for kind, left in zip(glyphs.kinds, glyphs.lefts + WIDTH, strict=True):
        place = picture[:, left : left + WIDTH]
        np.maximum(place, alphabet.drawings[kind], out=place)
    return picture[:, WIDTH:-WIDTH]


def own_ink(
    alphabet: Alphabet, ink: np.ndarray, kinds: np.ndarray, lefts: np.ndarray
) -> np.ndarray:
    """[n,HEIGHT,WIDTH]: each glyph without its neighbours, moved to lie on its drawing.

    Ink goes to the drawing that is nearest. Where none is near, it goes to the nearest body.
    """
    padded, starts = np.pad(ink, [(0, 0), (WIDTH, WIDTH)]), lefts + WIDTH
    bodies, columns = alphabet.bodies[kinds], np.arange(WIDTH)
    outside = np.maximum(bodies[:, :1] - columns, columns + 1 - bodies[:, 1:]).clip(0)
    claims = alphabet.halos[kinds] + (0.01 * np.exp(-outside)).astype("f")[:, None]
    total = np.full_like(padded, 1e-4)
    for start, claim in zip(starts, claims, strict=True):
        total[:, start : start + WIDTH] += claim
    views, totals = (
        sliding_window_view(x, WIDTH, 1)[:, starts].swapaxes(0, 1) for x in (padded, total)
    )
    views = views * np.clip(2 * claims / totals - 0.5, 0, 1)
    # One step of least squares finds the fraction of a pixel.
    slopes, inverses = alphabet.slopes
    errors = (views - alphabet.drawings[kinds]).reshape(len(kinds), len(ink) * WIDTH, 1)
    down, right = (inverses[kinds] @ (slopes[kinds] @ errors))[..., 0].clip(-1.5, 1.5).T
    return moved(views, down, right)
