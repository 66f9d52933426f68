"""Finds capsules that should not explain scenes: they draw a jumble, or two kinds that touch."""

import numpy as np
from scipy.signal import fftconvolve

# A jumble's views differ from their mean by this many times more than is usual.
_JUMBLED = 2.2
# A kind with more of the views is a real one among scraps, and would be lost for good.
_LARGEST_JUMBLE = 0.2
# A half of a pair is this many times commoner than the pair. It also has this share of the usual
# width, since an m is no pair of an n and a stroke.
_COMMONER, _WIDTH = 2, 0.72
# The halves may miss this share of a pair, and must miss far less than any one kind does.
_MISSED, _OF_ONE = 0.15, 0.6
_TRIED = 8


def variety(views: np.ndarray, kinds: np.ndarray) -> float:
    """The usual squared distance of `views` [n,H,W] from the mean of their kind, over its own."""
    kinds = np.unique(kinds, return_inverse=True)[1]
    return float(np.median(_means(views, kinds)[2][kinds]))


def unwanted_kinds(views: np.ndarray, kinds: np.ndarray) -> list[int]:
    """For `views` [n,H,W] of `kinds` [n]."""
    present, kinds, sizes = np.unique(kinds, return_inverse=True, return_counts=True)
    means, energies, spreads = _means(views, kinds)
    is_jumble = spreads > _JUMBLED * np.median(spreads[kinds]) + 0.02
    is_jumble &= sizes <= _LARGEST_JUMBLE * len(views)
    columns = np.arange(views.shape[2])
    widths = np.sqrt([np.cov(columns, aweights=np.sum(m**2, 0) + 1e-9, bias=True) for m in means])
    is_half = ~is_jumble & (widths > _WIDTH * np.median(widths[kinds]))
    is_pair = [
        _is_pair(mean, means[is_half & (sizes >= _COMMONER * size) & (energies < 0.7 * energy)])
        for mean, size, energy in zip(means, sizes, energies, strict=True)
    ]
    return present[is_jumble | is_pair].tolist()


def _means(views: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each kind's mean view, its squared length, and its views' spread as a share of that."""
    means = np.array([views[kinds == kind].mean(0) for kind in range(kinds.max() + 1)])
    energies = np.sum(means**2, (1, 2)) + 1e-6
    errors = np.bincount(kinds, np.sum((views - means[kinds]) ** 2, (1, 2)))
    return means, energies, errors / np.bincount(kinds) / energies


def _is_pair(target: np.ndarray, halves: np.ndarray) -> bool:
    if not len(halves):
        return False
    firsts = _placed(target, halves)
    both = [np.maximum(one, _placed(np.maximum(target - one, 0), halves)[0]) for one in firsts]
    by_one, by_two = (min(np.sum((target - x) ** 2) for x in tried) for tried in (firsts, both))
    return bool(by_two < min(_MISSED * np.sum(target**2), _OF_ONE * by_one))


def _placed(target: np.ndarray, parts: np.ndarray) -> list[np.ndarray]:
    """The few of `parts` [n,H,W] that fit `target` [H,W] best, each moved to its best place."""
    fits = 2 * fftconvolve(target[None], parts[:, ::-1, ::-1], axes=(1, 2)).reshape(len(parts), -1)
    fits -= np.sum(parts**2, (1, 2))[:, None]
    height, width = target.shape
    order = np.argsort(-fits.max(1))[:_TRIED]
    corners = zip(*np.divmod(fits.argmax(1)[order], 2 * width - 1), strict=True)
    wide = np.pad(parts[order], [(0, 0), (height - 1,) * 2, (width - 1,) * 2])
    return [
        each[2 * height - 2 - y :, 2 * width - 2 - x :][:height, :width]
        for each, (y, x) in zip(wide, corners, strict=True)
    ]
