"""The capsules of a book: a drawing of each kind, which a glyph shows moved, thick or thin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from tf_caps.documents.strips import HEIGHT, MIDDLE, X_HEIGHT

#: The columns of a drawing, whose ink is centred between the two middle ones.
WIDTH = 40
#: The rows that small letters fill.
BAND = slice(MIDDLE - X_HEIGHT // 2 + 1, MIDDLE + X_HEIGHT // 2 - 1)
_INKED = 0.4
_SIDE = 24  # of a sketch


@dataclass(frozen=True)
class Alphabet:
    """`drawings` [K,HEIGHT,WIDTH] in [0, 1], and the `counts` [K] of their glyphs in the sample."""

    drawings: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)

    def subset(self, kinds: np.ndarray) -> "Alphabet":
        return Alphabet(self.drawings[kinds], self.counts[kinds])

    def joined(self, *others: "Alphabet") -> "Alphabet":
        rows = ((each.drawings, each.counts) for each in (self, *others))
        return Alphabet(*map(np.concatenate, zip(*rows, strict=True)))

    @cached_property
    def energies(self) -> np.ndarray:
        return np.sum(self.drawings**2, (1, 2))

    @cached_property
    def bodies(self) -> np.ndarray:
        """[K,2]: the columns from which and up to which each has ink among the small letters.

        No two glyphs share those. A sign that lies above or below them counts whole.
        """
        inked = self._inked
        is_low = inked[:, BAND].sum((1, 2)) > 0.25 * inked.sum((1, 2))
        return _spans(np.where(is_low[:, None], inked[:, BAND].any(1), inked.any(1)))

    @cached_property
    def boxes(self) -> np.ndarray:
        """[K,4]: the left, right, top and bottom of each one's ink."""
        return np.hstack([_spans(self._inked.max(axis)) for axis in (1, 2)])

    @cached_property
    def halos(self) -> np.ndarray:
        return ndimage.gaussian_filter(self.drawings**2, (0, 1, 1))

    @cached_property
    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each drawing's change down and to the right [K,2,pixels], and their inverse products."""
        sharp, soft = (
            np.stack(np.gradient(each, axis=(1, 2)), 1).reshape(len(self), 2, -1)
            for each in (self.drawings, ndimage.gaussian_filter(self.drawings, (0, 1, 1)))
        )
        return soft, np.linalg.inv(soft @ sharp.swapaxes(1, 2) + 0.05 * np.eye(2, dtype="f"))

    @cached_property
    def sketches(self) -> np.ndarray:
        return sketched(self.drawings)

    @cached_property
    def freedom(self) -> np.ndarray:
        return freedom(self.drawings)

    def misfits(self, sketches: np.ndarray) -> np.ndarray:
        """[n,K]: the squared error of each kind's best drawing of each of `sketches` [n,F]."""
        return misfits(sketches, self.sketches, self.freedom)

    @property
    def _inked(self) -> np.ndarray:
        return self.drawings >= _INKED * self.drawings.max((1, 2), keepdims=True)


def sketched(pictures: np.ndarray) -> np.ndarray:
    """[n,F]: `pictures` [n,HEIGHT,WIDTH] less their finest detail, which is mostly noise."""
    down, across = (_low_frequencies(side) for side in (HEIGHT, WIDTH))
    return (down @ pictures @ across.T).reshape(len(pictures), _SIDE**2)


def freedom(drawings: np.ndarray) -> np.ndarray:
    """[K,4,F]: the directions in which a sketch goes as its drawing moves, fades or thickens.

    Each is a little short of length 1, so that no change is quite free.
    """
    down, across = np.gradient(drawings, axis=(1, 2))
    edges = np.hypot(*np.gradient(ndimage.gaussian_filter(drawings, (0, 0.5, 0.5)), axis=(1, 2)))
    ways = np.stack([sketched(each) for each in (down, across, drawings, edges)], 2)
    return 0.95 * np.linalg.qr(ways)[0].swapaxes(1, 2)


def misfits(sketches: np.ndarray, centres: np.ndarray, ways: np.ndarray) -> np.ndarray:
    """[n,K]: squared distances from `centres` [K,F], each of which may go its `ways` [K,4,F]."""
    along = (sketches @ ways.reshape(-1, ways.shape[2]).T).reshape(len(sketches), *ways.shape[:2])
    along -= np.einsum("kwf,kf->kw", ways, centres)
    apart = np.sum(sketches**2, 1)[:, None] - 2 * sketches @ centres.T + np.sum(centres**2, 1)
    return np.maximum(apart - np.einsum("nkw,nkw->nk", along, along), 0)


def moved(pictures: np.ndarray, down: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`pictures` [n,HEIGHT,WIDTH], each by its own fraction of pixels."""
    return _shifts(HEIGHT, down) @ pictures @ _shifts(WIDTH, right).swapaxes(1, 2)


def centred(pictures: np.ndarray) -> np.ndarray:
    """`pictures` [n,HEIGHT,WIDTH], each with its ink in the middle from left to right."""
    profiles, columns = np.sum(pictures**2, 1), np.arange(WIDTH, dtype="f") - (WIDTH - 1) / 2
    offsets = profiles @ columns / (profiles.sum(1) + 1e-6)
    return moved(pictures, 0 * offsets, -offsets).clip(0, 1)


def _shifts(side: int, amounts: np.ndarray) -> np.ndarray:
    """[n,side,side], by cubic interpolation."""
    apart = np.abs(np.arange(1 - side, side, dtype="f") - amounts.astype("f")[:, None])
    near, far = (1.5 * apart - 2.5) * apart**2 + 1, ((2.5 - 0.5 * apart) * apart - 4) * apart + 2
    taps = np.where(apart < 1, near, far * (apart < 2))
    return taps[:, np.arange(side)[:, None] - np.arange(side) + side - 1]


def _low_frequencies(side: int) -> np.ndarray:
    waves = np.arange(_SIDE)[:, None]
    cosines = np.cos(np.pi * waves * (np.arange(side) + 0.5) / side)
    damping = np.exp(-0.5 * (0.55 * np.pi * waves / side) ** 2)
    return (damping * cosines / np.linalg.norm(cosines, axis=1, keepdims=True)).astype("f")


def _spans(masks: np.ndarray) -> np.ndarray:
    return np.column_stack([masks.argmax(1), masks.shape[1] - masks[:, ::-1].argmax(1)])
