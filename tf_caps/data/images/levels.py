"""From pixels of any depth to 8 bits, by one range for a whole data set."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tf_caps.data.reading import Range
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

#: The bits that cameras and scanners put into 16.
DEPTHS = (8, 10, 12, 14, 16)

_ROUNDING = 1e-3  # floats that were scaled or resampled overshoot by a hair
_DIMMEST = 32  # brighter than this, values are taken to run up to 255


class Extremes(NamedTuple):
    """The least and greatest of the values in `name`."""

    name: str
    low: float
    high: float
    are_whole: bool


def extremes(pixels: np.ndarray, name: str) -> Extremes:
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise UsageError(f"{name} holds NaN or infinite values. Replace them, or leave it out.")
    return Extremes(name, low, high, pixels.dtype.kind in "ui")


def choose_range(found: Iterable[Extremes], given: Range | None) -> Range | None:
    """Black and white for all that was `found`. Says what it chose where another reading fits."""
    if not (every := list(found)):
        return None
    name = max(every, key=lambda each: each.high).name
    low, high = min(each.low for each in every), max(each.high for each in every)
    are_whole = all(each.are_whole for each in every)
    usual = _usual_range(low, high, are_whole)
    holds = f"{name} holds values from {low:g} to {high:g}"
    units = [each for each in every if not each.are_whole and 0 < each.high <= 1 + _ROUNDING]
    if units and high >= _DIMMEST:
        raise UsageError(f"{holds}, but {units[0].name} reaches only 1. Save both on one scale.")
    if given:
        span = given[1] - given[0]
        # A run's own range must not blacken or bleach input of quite another kind.
        is_unit = not are_whole and high <= 1 + _ROUNDING and span > 2
        if not (usual and (is_unit or high - given[0] > 2 * span)):
            if low < given[0] - _ROUNDING * span or high > given[1] + _ROUNDING * span:
                logger.warning("%s, which are clipped to pixel_range=[%g,%g].", holds, *given)
            return given
    if usual is None:
        raise UsageError(
            f"{holds}, so black and white are not clear. Say which they are, as in "
            f"--set pixel_range=[{low:g},{high:g}], or save the pixels as uint8."
        )
    if given or usual not in ((0, 1), (0, 2**16 - 1)):
        logger.warning(
            "%s, so %g is taken for black and %g for white. The setting pixel_range decides this.",
            *(holds, *usual),
        )
    return usual


def to_bytes(pixels: np.ndarray, levels: Range) -> np.ndarray:
    low, high = levels
    if pixels.dtype == np.uint8 and (low, high) == (0, 255):
        return pixels
    if pixels.dtype.kind in "ui" and high - low > 255:  # as dropping the lowest bits would
        scaled = np.floor((pixels.astype("float32") - low) * (256 / (high - low + 1)))
    else:
        scaled = np.rint((pixels.astype("float32") - low) * np.float32(255 / (high - low)))
    return scaled.clip(0, 255).astype(np.uint8)


def _usual_range(low: float, high: float, are_whole: bool) -> Range | None:
    if not are_whole and high <= 1 + _ROUNDING:
        if low >= -_ROUNDING:
            return 0, 1
        return (-1, 1) if -1 - _ROUNDING <= low < -0.75 else None
    if low < -_ROUNDING or 0 < high < _DIMMEST:
        return None
    return next(((0, 2**bits - 1) for bits in DEPTHS if high < 2**bits - 0.5), None)
