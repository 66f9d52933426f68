"""Finds pictures that are copies of one another, even if resized or saved again.

Short sketches name a few candidates for each picture. Those are then compared pixel by pixel, and
must agree everywhere: a shared margin or layout counts for nothing if one sign on it differs.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from PIL import Image, ImageChops, ImageFilter, ImageOps
from scipy.spatial.distance import pdist, squareform

#: The longest side at which two pictures are compared.
DETAIL = 1024

# The coarse sketch finds a tiny copy, and the fine one a small sign on a large ground.
_COARSE, _FINE, _SKETCH_SIZE = 16, 64, 64
_NEAR = 0.35  # the distance within which sketches, whose length is about 1, are candidates
_CANDIDATES, _TREES, _LEAF = 3, 6, 256
# Copies differ nowhere by more than this share of their contrast, or else these grey levels.
_TOLERANCE, _FAINT = 0.1, 8
# By channel, the radius over which differences are averaged, and how many tolerances they may be.
# JPEG keeps colour far less exactly than brightness.
_CHANNELS = {"Y": (0.5, 1), "Cb": (2, 2), "Cr": (2, 2)}


def sketch(picture: Image.Image) -> np.ndarray:
    """[2,D], which another size or encoding hardly changes. A tiny picture's fine one is NaN."""
    levels, found = picture.convert("F"), np.full((2, _SKETCH_SIZE), np.nan, "float32")
    for row, side in enumerate((_COARSE, _FINE) if max(picture.size) > _FINE else (_COARSE,)):
        small = np.asarray(levels.resize((side, side), Image.Resampling.BILINEAR))
        edges = np.append(small[2:] - small[:-2], small[:, 2:] - small[:, :-2])
        found[row] = edges @ _projection(len(edges)) / (np.linalg.norm(edges) + _FAINT * side)
    return found


def groups_of_copies(
    sketches: np.ndarray, areas: Sequence[int], picture: Callable[[int], Image.Image]
) -> list[list[int]]:
    """Groups of rows. Each starts with its largest picture, of which the others are copies.

    Args:
        sketches: [n,2,D], from `sketch`.
        areas: the number of pixels of each picture.
        picture: decodes the picture of a row.
    """
    order = np.argsort(np.negative(areas), kind="stable").tolist()
    decoded = functools.lru_cache(4 * _CANDIDATES)(
        lambda place: picture(order[place]).convert("YCbCr")
    )
    originals, groups = list(range(len(order))), defaultdict(list)
    coarse, fine = map(_candidates, sketches[order].swapaxes(0, 1))
    for place in sorted(coarse | fine):
        near = [*fine.get(place, ()), *coarse.get(place, ())]
        for original in dict.fromkeys(originals[other] for other in near):
            if _is_copy(decoded(original), decoded(place)):
                originals[place] = original
                groups[order[original]].append(order[place])
                break
    return sorted([original, *copies] for original, copies in groups.items())


@functools.cache
def _projection(length: int) -> np.ndarray:
    """Random directions keep distances well enough to tell a copy from the rest."""
    shape = (length, _SKETCH_SIZE)
    return np.random.default_rng(0).normal(0, _SKETCH_SIZE**-0.5, shape).astype("float32")


def _candidates(sketches: np.ndarray) -> dict[int, list[int]]:
    """For each row that has earlier ones near it, the nearest few of those."""
    random, near = np.random.default_rng(0), defaultdict[int, dict[int, float]](dict)
    for _ in range(_TREES):
        for rows in _leaves(sketches, np.flatnonzero(np.isfinite(sketches[:, 0])), random):
            distances = squareform(pdist(sketches[rows]))
            distances[~np.tri(len(distances), k=-1, dtype=bool)] = np.inf
            for own in np.flatnonzero((distances < _NEAR).any(1)):
                nearest = distances[own].argsort()[:_CANDIDATES]
                nearest = nearest[distances[own, nearest] < _NEAR]
                near[rows[own]].update(zip(rows[nearest], distances[own, nearest], strict=True))
    return {row: sorted(own, key=own.__getitem__)[:_CANDIDATES] for row, own in near.items()}


def _leaves(
    sketches: np.ndarray, rows: np.ndarray, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Halves `rows` along random directions, which seldom part two that lie close together."""
    if len(rows) <= _LEAF:
        yield np.sort(rows)
        return
    along = (sketches[rows] @ random.normal(size=_SKETCH_SIZE).astype("float32")).argsort()
    cut = int(random.uniform(0.3, 0.7) * len(rows))
    for half in np.split(rows[along], [cut]):
        yield from _leaves(sketches, half, random)


def _is_copy(original: Image.Image, other: Image.Image) -> bool:
    if max(other.size) > DETAIL:
        other = ImageOps.contain(other, (DETAIL, DETAIL))
    if original.size == other.size:
        return _agree(original, other)
    # Programs shrink a picture either smoothly or by dropping pixels.
    methods = (Image.Resampling.BICUBIC, Image.Resampling.NEAREST)
    return any(_agree(original.resize(other.size, method), other) for method in methods)


def _agree(first: Image.Image, second: Image.Image) -> bool:
    allowed = max(_TOLERANCE * np.ptp(np.asarray(first.getchannel("Y"))), _FAINT)
    for channel, (radius, slack) in _CHANNELS.items():
        halved = ImageChops.subtract(first.getchannel(channel), second.getchannel(channel), 2, 128)
        extremes = halved.filter(ImageFilter.BoxBlur(radius)).getextrema()
        if 2 * np.abs(np.subtract(extremes, 128)).max() > slack * allowed:
            return False
    return True
