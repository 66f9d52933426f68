"""The ink of a picture of many figures, read in windows at any scale.

Figures may cover most of such a picture, so its ground is not found from their edges, as that of
a single figure is. It is the calmer of the light and the dark side, under a smooth light.
"""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from PIL import Image
from skimage.filters import threshold_otsu

Ink = Literal["auto", "dark", "light"]

_SURVEYED = 20_000  # pixels
# The light is a polynomial, whose degree grows as the pixels of the ground become known.
_DEGREES = (1, 1, 2, 2, 3, 3)
_FAINTEST = 12 / 255
_FLOOR = 0.2
# A plain ground is no noisier than this, and this share of what lies near it lies very near.
_NOISIEST, _CALM = 0.06, 0.55


@dataclass(frozen=True)
class Page:
    """A `picture` and what a survey of it found.

    Attributes:
        light: [16,C], the coefficients of the ground's colour.
        is_dark: whether the ink is darker than the ground.
        floor, full: the distances from the ground at which ink begins and is complete.
        is_plain: whether there is a ground at all. A photograph of a room has none.
        is_blank: whether it is sure to hold no ink.
    """

    picture: Image.Image
    light: np.ndarray
    is_dark: bool
    floor: float
    full: float
    is_plain: bool
    is_blank: bool

    @classmethod
    def survey(cls, pixels: np.ndarray, ink: Ink = "auto") -> Self:
        """For uint8 `pixels` [h,w,1 or 3]."""
        height, width, channels = pixels.shape
        stride = math.isqrt(height * width // _SURVEYED) + 1
        colors = pixels[::stride, ::stride].reshape(-1, channels) / 255
        y, x = ((np.arange(0, side, stride) + 0.5) / side for side in (height, width))
        terms = _terms(y, x).reshape(len(colors), -1)
        level = (colors - terms @ _fitted(terms, colors, 1)).mean(1)
        is_light = level > threshold_otsu(level)
        is_dark = (
            _peak(level, is_light) > _peak(level, ~is_light) if ink == "auto" else ink == "dark"
        )

        is_ground = is_light == is_dark
        grain = float(np.median(np.abs(np.diff(level, prepend=0))))
        for degree in _DEGREES:
            is_ground |= is_ground.sum() < 3
            light = _fitted(terms[is_ground], colors[is_ground], degree)
            away = _distance(terms @ light - colors, is_dark)
            noise = 1.5 * float(np.median(np.abs(away[is_ground] - np.median(away[is_ground]))))
            least = max(5 * noise, 5 * grain / stride**0.5, _FAINTEST)
            inked = away[away > max(least, threshold_otsu(away) / 2)]
            # The survey may step over a few small figures, which then need this much contrast.
            full = float(np.quantile(inked, 0.7)) if len(inked) > 2 else max(2 * least, 0.25)
            is_ground = away < _FLOOR * full
        close, near = (np.sum(np.abs(away) < share * full) for share in (0.12, 0.45))
        is_plain = bool(noise < _NOISIEST and close > _CALM * near)
        picture = Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
        floor, is_blank = (
            min(max(_FLOOR * full, 3 * noise), full / 2),
            len(inked) < 3 and stride == 1,
        )
        return cls(picture, light, bool(is_dark), floor, full, is_plain, is_blank)

    def size(self, cell: float) -> tuple[int, int]:
        """The rows and columns of the ink, if one of them is `cell` pixels."""
        return max(int(self.picture.height / cell), 1), max(int(self.picture.width / cell), 1)

    def ink(self, cell: float, channels: int, rows: range, columns: range) -> np.ndarray:
        """float32 [rows,columns,channels] in [0, 1], and 0 off the picture."""
        window = np.zeros((len(rows), len(columns), channels), "float32")
        down, across = (
            np.arange(max(span.start, 0), min(span.stop, side))
            for span, side in zip((rows, columns), self.size(cell), strict=True)
        )
        if not (len(down) and len(across)):
            return window
        width, height = self.picture.size
        box = cell * np.array([across[0], down[0], across[-1] + 1, down[-1] + 1])
        box = tuple(np.minimum(box, [width, height] * 2).tolist())
        seen = self.picture.resize((len(across), len(down)), Image.Resampling.BICUBIC, box)
        ground = _terms(cell * (down + 0.5) / height, cell * (across + 0.5) / width) @ self.light
        differences = ground - np.atleast_3d(np.asarray(seen)) / 255
        away = _distance(differences, self.is_dark)[..., None]
        ink = np.clip((away - self.floor) / (self.full - self.floor), 0, 1)
        if channels == 3:
            ink = ink * np.abs(differences) / (np.abs(differences).max(2, keepdims=True) + 1e-9)
        window[np.ix_(down - rows.start, across - columns.start)] = ink
        return window


def _terms(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """[rows,columns,16], for places from 0 to 1."""
    down, across = np.meshgrid(2 * y - 1, 2 * x - 1, indexing="ij")
    return polyvander2d(down, across, [3, 3])


def _fitted(terms: np.ndarray, colors: np.ndarray, degree: int) -> np.ndarray:
    terms = terms * (np.add.outer(range(4), range(4)).ravel() <= degree)
    # The penalty keeps the light level where no ground is seen.
    penalty = np.diag([1e-9, *[1e-3 * len(terms)] * 15])
    return np.linalg.solve(terms.T @ terms + penalty, terms.T @ colors)


def _distance(differences: np.ndarray, is_dark: bool) -> np.ndarray:
    """From the ground in colour. It is negative on the side where there is no ink."""
    sign = np.where((differences.mean(-1) > 0) == is_dark, 1, -1)
    return sign * np.sqrt(np.mean(np.square(differences), -1))


def _peak(level: np.ndarray, side: np.ndarray) -> float:
    """How many pixels of this side share a level."""
    return side.sum() / (np.std(level[side]) + 0.01) if side.any() else 0.0
