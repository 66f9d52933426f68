"""A scan as the search for lines needs it: level, of one scale, and parted into blobs of ink."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu

from tf_caps.documents import strips
from tf_caps.documents.rows import skew_of

#: About the height of a small letter on a sheet, in its pixels.
UNIT = 16
_GLANCE_PIXELS, _MOST_PIXELS = 1.5e6, 3e7
_FAINTEST = 0.08  # darkness
_FEW = 30  # letters, from which neither a size nor a skew can be told


class Blobs(NamedTuple):
    """`labels` [h,w] numbers n blobs from 1. The rest have n + 1 rows, so that it indexes them."""

    labels: np.ndarray
    top: np.ndarray
    left: np.ndarray
    height: np.ndarray
    width: np.ndarray
    area: np.ndarray
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, inked: np.ndarray) -> Self:
        labels, count = ndimage.label(inked, np.ones((3, 3)))
        spans = [(r.start, c.start, r.stop, c.stop) for r, c in ndimage.find_objects(labels)]
        top, left, bottom, right = np.array([(0, 0, 0, 0), *spans]).T
        rows, columns = np.nonzero(inked)
        area, x, y = (
            np.bincount(labels[rows, columns], each, count + 1) for each in (None, columns, rows)
        )
        middle = x / np.maximum(area, 1), y / np.maximum(area, 1)
        return cls(labels, top, left, bottom - top, right - left, area, *middle)

    def box(self, number: int) -> tuple[slice, slice]:
        top, left = self.top[number], self.left[number]
        return slice(top, top + self.height[number]), slice(left, left + self.width[number])


@dataclass(frozen=True)
class Sheet:
    """`grey` [h,w] is its picture, `dark` each pixel's darkness, and `contrast` that of letters.

    `to_page` [2,3] maps its x and y to those of the scan.
    """

    grey: np.ndarray
    dark: np.ndarray
    contrast: float
    to_page: np.ndarray

    @classmethod
    def of(cls, picture: Image.Image, x_height: float | None = None) -> Self | None:
        """None for a blank page. `x_height` serves a page with too few letters to tell its own."""
        grey = picture.convert("L")
        step = max(math.sqrt(grey.width * grey.height / _GLANCE_PIXELS), 1)
        glance = np.asarray(_shrunk(grey, step), "float32") / 255
        positive = np.asarray(strips.dark_on_light(glance))
        window = min(max(glance.shape) / 25, min(glance.shape))
        dark = np.asarray(strips.darkness(positive, max(window, 24.0)))
        blobs = Blobs.of(dark > max(float(threshold_otsu(dark[::2, ::2])), _FAINTEST))
        if not (is_letter := _letters(blobs)).any():
            return None
        heights = blobs.height[is_letter]
        size = step * float(np.quantile(heights, 0.3, weights=heights, method="inverted_cdf"))
        is_line = grey.height < 6 * size
        if x_height and len(heights) < _FEW and not is_line:
            size = x_height
        step = max(size / UNIT, math.sqrt(grey.width * grey.height / _MOST_PIXELS))
        skew = 0.0
        if len(heights) >= _FEW and not is_line:
            skew = skew_of(blobs.x[is_letter], blobs.y[is_letter], np.median(heights))
        small = _shrunk(grey, step)
        levels = np.asarray(small, "float32") / 255
        if not np.array_equal(positive, glance):
            levels = 1 - levels
        level, turn = _turned(np.asarray(strips.darkness(levels, 3.0 * UNIT)), skew)
        contrast = np.quantile(dark[is_letter[blobs.labels]], 0.75)
        return cls(
            _turned(levels, skew, Image.Resampling.NEAREST)[0],
            level,
            float(contrast),
            turn * np.divide(grey.size, small.size)[:, None],
        )


def _shrunk(grey: Image.Image, step: float) -> Image.Image:
    size = max(round(grey.width / step), 1), max(round(grey.height / step), 1)
    return grey.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


def _letters(blobs: Blobs) -> np.ndarray:
    """Those of about the usual height, among the blobs that are neither rules nor specks."""
    height, width = blobs.height, blobs.width
    could_be = (height >= 4) & (height < 8 * width) & (width < 12 * height)
    could_be &= blobs.area > 0.12 * height * width
    if not could_be.any():
        return could_be
    # One woodcut must not outweigh the letters, nor many specks either.
    weights = np.minimum(height, np.quantile(height[could_be], 0.9))[could_be] ** 2
    usual = np.quantile(height[could_be], 0.5, weights=weights, method="inverted_cdf")
    return could_be & (height > 0.45 * usual) & (height < 2.5 * usual)


def _turned(
    dark: np.ndarray, skew: float, method: Image.Resampling = Image.Resampling.BICUBIC
) -> tuple[np.ndarray, np.ndarray]:
    """`dark` with its lines level, and the map [2,3] from its x and y to the former ones."""
    if abs(skew) < np.radians(0.3):
        return dark, np.eye(2, 3)
    turned = Image.fromarray(dark).rotate(np.degrees(skew), method, expand=True)
    turn = np.array([[np.cos(skew), -np.sin(skew)], [np.sin(skew), np.cos(skew)]])
    shift = (np.array(dark.shape[::-1]) - turn @ turned.size) / 2
    return np.maximum(np.asarray(turned), 0), np.column_stack([turn, shift])
