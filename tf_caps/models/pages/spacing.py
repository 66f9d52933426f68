"""Tells the gaps between words from those between letters, with no transcription."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from tf_caps.documents.alignment import GAP
from tf_caps.documents.strips import X_HEIGHT
from tf_caps.models.pages.alphabet import WIDTH, Alphabet
from tf_caps.models.pages.glyphs import Glyphs

# A word is spaced out if so many gaps in a row are this share of one between words.
_FEWEST_SPACED, _SPACED = 5, 0.75
_DOUBT = 3  # so many glyphs must speak for a kind's own side before it is half believed


def fitted_sides(alphabet: Alphabet, lines: Sequence[Glyphs]) -> tuple[np.ndarray, float]:
    """Where each kind's piece of type begins and ends [K,2], and the least gap between words."""
    sides = alphabet.bodies.astype("f")
    pairs = np.hstack([np.stack([each.kinds[:-1], each.kinds[1:]]) for each in lines])
    steps = np.concatenate([np.diff(each.lefts) for each in lines])

    def gaps_and_least() -> tuple[np.ndarray, float]:
        gaps = steps + sides[pairs[1], 0] - sides[pairs[0], 1]
        if not len(gaps):
            return gaps, X_HEIGHT / 2
        tight = np.quantile(gaps, 0.3)
        roots = np.sqrt(np.clip(gaps - tight, 0, X_HEIGHT) + 1)
        return gaps - tight, max(float(threshold_otsu(roots)) ** 2 - 1, 1.5)

    for side in (0, 1) * 3:
        gaps, least = gaps_and_least()
        kinds = pairs[1 - side, gaps < least]
        sums, counts = (np.bincount(kinds, x, len(sides)) for x in (gaps[gaps < least], None))
        sides[:, side] += (2 * side - 1) * sums / (counts + _DOUBT)
    gaps, least = gaps_and_least()
    tight = np.median(steps + sides[pairs[1], 0] - sides[pairs[0], 1] - gaps) if len(gaps) else 0
    return sides, least + float(tight)


def with_gaps(glyphs: Glyphs, sides: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The kinds with a `GAP` between the words, and the column of the middle of each."""
    starts, stops = (glyphs.lefts[:, None] + sides[glyphs.kinds]).T
    after = np.flatnonzero(starts[1:] - stops[:-1] > least) + 1
    middles = np.rint((starts[after] + stops[after - 1]) / 2)
    return np.insert(glyphs.kinds, after, GAP), np.insert(glyphs.lefts + WIDTH // 2, after, middles)


def closed_up(glyphs: Glyphs, sides: np.ndarray, least: float, width: int) -> np.ndarray:
    """A mask [width] of a strip's columns, less those that stretch a w o r d for emphasis."""
    starts, stops = (glyphs.lefts[:, None] + sides[glyphs.kinds]).T
    gaps, is_kept = starts[1:] - stops[:-1], np.ones(width, bool)
    for (run,) in ndimage.find_objects(ndimage.label(np.append(gaps, 0) > _SPACED * least)[0]):
        if run.stop - run.start >= _FEWEST_SPACED:
            usual = np.median(gaps[run])
            for number in run.start + np.flatnonzero(gaps[run] < 1.5 * usual + 2):
                is_kept[
                    max(round(stops[number]) + 1, 0) : max(round(starts[number + 1]) - 1, 0)
                ] = False
    return is_kept
