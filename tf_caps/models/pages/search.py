"""Explains a line exactly: the row of drawings that leaves the least squared error and cost.

A drawing T gains 2<ink, T> - |T|² at its place. Bodies do not overlap, so gains add up, and dynamic
programming over the columns finds the best row.
"""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from threadpoolctl import ThreadpoolController

from tf_caps.models.pages.alphabet import WIDTH, Alphabet

# In squared ink, of which an e has about 60: the cost of any glyph, that of a rare kind for each
# nat, and that of a row of ink which a glyph's edge cuts through.
_EACH, _RARITY, _CUT = 6.0, 0.5, 2.0
_RISES = (-1, 0, 1)
_BLOCK, _LINES_AT_ONCE = 256, 32
_POOLS = ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small products. On a busy machine, threads would make each forty times as slow."""
    with _POOLS.limit(limits=1, user_api="blas"):
        yield


class Search:
    """It holds the spectra of the drawings, since the gains are convolutions."""

    def __init__(self, alphabet: Alphabet) -> None:
        starts, self._ends = alphabet.bodies.T
        self._widths = np.maximum(self._ends - starts, 3)
        shares = (alphabet.counts + 1) / (alphabet.counts + 1).sum()
        # A full stop could never pay the whole cost.
        costs = np.minimum(_EACH - _RARITY * np.log(shares), 0.4 * alphabet.energies + 1.5)
        self._costs = (alphabet.energies + costs).astype("f")
        # Each kernel ends where its body does, so that a gain is found at the glyph's end.
        kernels = np.zeros((len(_RISES), *alphabet.drawings.shape[:2], _BLOCK), "f")
        for kind, (drawing, end) in enumerate(zip(alphabet.drawings, self._ends, strict=True)):
            for number, rise in enumerate(_RISES):
                kernels[number, kind, :, WIDTH - end : 2 * WIDTH - end] = np.roll(drawing, rise, 0)
        spectra = 2 * fft.rfft(kernels).conj().reshape(-1, kernels.shape[2], _BLOCK // 2 + 1)
        self._spectra = np.ascontiguousarray(spectra.T)

    def __call__(
        self, inks: Sequence[np.ndarray], banned: np.ndarray | None = None
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each of `inks` [HEIGHT,W], its glyphs' kinds and their drawings' first columns.

        `banned` [n,K] marks the kinds that a line may not use.
        """
        order = np.argsort([ink.shape[1] for ink in inks])
        found: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for start in range(0, len(inks), _LINES_AT_ONCE):
            rows = order[start : start + _LINES_AT_ONCE]
            costs = self._costs + np.zeros((len(rows), 1), "f")
            if banned is not None:
                costs[banned[rows]] = np.inf
            found |= dict(zip(rows, self._best([inks[row] for row in rows], costs), strict=True))
        return [found[row] for row in range(len(inks))]

    def _best(
        self, inks: list[np.ndarray], costs: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        length, rows = inks[-1].shape[1] + 1, np.arange(len(inks))
        ink = np.array([np.pad(each, [(0, 0), (0, length - each.shape[1])]) for each in inks])
        bridges = np.minimum(ink[..., 1:], ink[..., :-1]).sum(1)
        weakest = np.minimum.reduce(sliding_window_view(np.pad(bridges, [(0, 0), (2, 1)]), 3, 1), 2)
        cuts = _CUT * np.minimum(weakest, 2).T / 2
        best = np.zeros((WIDTH + length, len(inks)), "f")  # up to each column
        opening = best.copy()  # the same, for a glyph that begins there
        chosen = np.zeros((length, len(inks)), int)
        for end, gains in zip(range(length), self._gains(ink), strict=False):
            totals = opening[WIDTH + end - self._widths].T + gains - costs
            kinds = totals.argmax(1)
            total, before = totals[rows, kinds] - cuts[end], best[WIDTH + end - 1]
            chosen[end] = np.where(total > before, kinds, -1)
            best[WIDTH + end] = np.maximum(total, before)
            opening[WIDTH + end] = best[WIDTH + end] - cuts[end]
        for column in chosen.T.tolist():
            end, glyphs = length - 1, []
            while end >= 0:
                if (kind := column[end]) >= 0:
                    glyphs.append((kind, end - self._ends[kind]))
                end -= 1 if kind < 0 else self._widths[kind]
            kinds, lefts = np.array(glyphs[::-1], int).reshape(-1, 2).T
            yield kinds, lefts

    def _gains(self, ink: np.ndarray) -> Iterator[np.ndarray]:
        """[lines,K] for each column in turn, at the best rise."""
        step = _BLOCK - 2 * WIDTH + 1
        padded = np.pad(ink, [(0, 0), (0, 0), (WIDTH, _BLOCK)])
        for start in range(0, ink.shape[2], step):
            spectrum = np.ascontiguousarray(
                fft.rfft(padded[..., start : start + _BLOCK]).transpose(2, 0, 1)
            )
            gains = fft.irfft(spectrum @ self._spectra, axis=0)[:step]
            yield from gains.reshape(step, len(ink), len(_RISES), -1).max(2)
