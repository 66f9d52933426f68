"""The ink of a picture of many objects, at any scale.

Objects may cover most of such a picture, and a table or a scanner's lid may surround it. So the
sheet is taken to be where small things lie, and its ground to be the calmer of its two sides.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu

from tf_caps.figure.ground import smooth_colors
from tf_caps.figure.sampling import gaussian
from tf_caps.scenes import blobs, clutter

Ink = Literal["auto", "dark", "light"]

_POINTS = 96  # a side of the survey
# The ground may bend more as its pixels become known, but never enough to follow a photograph.
_FINEST_BLURS = (np.inf, 0.5, 0.25, 0.25)
_SURROUND = 0.25  # what lies around a sheet differs from it by more than this
_ONE_SIDED = 0.65  # unless things crowd a picture, this share of what stands out is on one side
_MEASURED_PIXELS = 2_000_000
_FAINTEST = 12 / 255
_FLOOR = 0.2  # of full ink
# A plain ground is no noisier than this, and this share of what lies near it lies very near.
_NOISIEST, _CALM = 0.06, 0.5


@dataclass(frozen=True)
class Page:
    """A `picture` and what a survey of it found.

    Attributes:
        ground: [C,n,n], its colours all over the picture.
        is_dark: whether the ink is darker than the ground.
        is_plain: whether there is a ground at all. A photograph of a room has none.
        floor, full: the distances from the ground at which ink begins and is complete.
        blobs: those that may be objects, measured in the picture's pixels.
    """

    picture: Image.Image
    ground: np.ndarray
    is_dark: bool
    is_plain: bool
    floor: float
    full: float
    blobs: blobs.Measures

    @classmethod
    def survey(cls, pixels: np.ndarray, ink: Ink = "auto", discs: bool = True) -> Self:
        """For uint8 `pixels` [h,w,1 or 3]. Without `discs`, specks and holes are not objects."""
        rows, columns = (
            (2 * np.arange(_POINTS) + 1) * n // (2 * _POINTS) for n in pixels.shape[:2]
        )
        points = np.moveaxis(pixels[rows][:, columns], 2, 0) / np.float32(255)
        ground, is_dark, noise, is_plain = _ground(points, ink)
        picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        page = cls(picture, ground, is_dark, is_plain, 1.0, 2.0, blobs.Measures.none())
        return page._measured(noise, discs) if is_plain else page

    def size(self, cell: float) -> tuple[int, int]:
        """The rows and columns of the ink, if one of them is `cell` pixels."""
        return max(int(self.picture.height / cell), 1), max(int(self.picture.width / cell), 1)

    def ink(self, cell: float, channels: int = 1) -> np.ndarray:
        """float32 [rows,columns,channels] in [0, 1]."""
        differences = self._differences(cell)
        ink = _ramp(_distance(differences, self.is_dark), self.floor, self.full)[..., None]
        if channels == 1:
            return ink
        hues = np.abs(differences) / (np.abs(differences).max(0) + 1e-9)
        return ink * np.moveaxis(hues, 0, 2) * np.ones(3, "float32")

    def _differences(self, cell: float) -> np.ndarray:
        """[C,rows,columns]: the ground less the picture."""
        size = self.size(cell)
        right, bottom = np.minimum(cell * np.array(size[::-1]), self.picture.size).tolist()
        seen = self.picture.resize(size[::-1], Image.Resampling.BICUBIC, (0, 0, right, bottom))
        down, across = (np.float32(gaussian(side, _POINTS, 0.5 / _POINTS)) for side in size)
        colors = np.moveaxis(np.atleast_3d(np.asarray(seen)), 2, 0) / np.float32(255)
        return down @ self.ground @ across.T - colors

    def _measured(self, noise: float, discs: bool) -> Self:
        """Borders, rules and holes may be far darker than the objects, so it looks past them."""
        cell = max(math.sqrt(math.prod(self.picture.size) / _MEASURED_PIXELS), 1)
        away = _distance(self._differences(cell), self.is_dark)
        aside = np.zeros(away.shape, bool)
        for _ in range(2):
            if not (full := _contrast(away[~aside], noise)):
                return self
            floor = min(max(_FLOOR * full, 3 * noise), full / 2)
            ink = _ramp(away, floor, full)
            inked = ink > blobs.INKED
            found = clutter.frames(inked)
            if not discs:
                found |= blobs.solid(inked & ~found)
            if not found.any():
                break
            aside |= ndimage.maximum_filter(found, 5)
        return replace(self, floor=floor, full=full, blobs=blobs.measured(ink, aside, cell))


def _ground(points: np.ndarray, ink: Ink) -> tuple[np.ndarray, bool, float, bool]:
    """Its colours, whether ink is dark, its noise and whether it is plain, for `points` [C,n,n]."""
    level = around = points.mean(0)
    for size in ((1, _POINTS // 3 + 1), (_POINTS // 3 + 1, 1)):  # this keeps a sheet's corners
        around = ndimage.median_filter(around, size, mode="nearest")
    # If nothing is small, what stands out is whatever is rare.
    stands_out = (around - level) ** 3 + 1e-3 * (np.median(level) - level) ** 3
    weights = np.maximum(stands_out * np.sign(stands_out.sum()), 0) + 1e-9
    usual = np.quantile(around, 0.5, weights=weights, method="inverted_cdf")
    is_crowded = weights.sum() < _ONE_SIDED * np.abs(stands_out).sum()
    on_sheet = (np.abs(around - usual) < _SURROUND) | is_crowded

    def fitted(where: np.ndarray, finest: float) -> np.ndarray:
        return smooth_colors(points[None], where[None, None].astype("f"), finest)[0].numpy()

    level = level - fitted(on_sheet, np.inf).mean(0)
    is_light = level > threshold_otsu(level[on_sheet])
    lighter, darker = (_calmness(level[side & on_sheet]) for side in (is_light, ~is_light))
    is_dark = lighter > darker if ink == "auto" else ink == "dark"
    is_ground = on_sheet & (is_light == is_dark)
    for finest in _FINEST_BLURS:
        is_ground |= is_ground.sum() < 3
        ground = fitted(is_ground, finest)
        away = _distance(ground - points, is_dark)
        noise = 1.5 * float(np.median(np.abs(away[is_ground] - np.median(away[is_ground]))))
        full = _contrast(away[on_sheet], noise) or 2 * _least(noise)
        is_ground = (away < _FLOOR * full) & (on_sheet | (away > -_FLOOR * full))
    close, near = (np.sum(np.abs(away) < share * full) for share in (0.12, 0.45))
    return ground, is_dark, noise, bool(noise < _NOISIEST and close > _CALM * near)


def _calmness(levels: np.ndarray) -> float:
    """How many of these pixels share a level."""
    return len(levels) / (float(np.std(levels)) + 0.01) if len(levels) else 0.0


def _contrast(away: np.ndarray, noise: float) -> float:
    """How far from the ground full ink lies, given pixels' distances; 0 if none is ink."""
    if np.sum(away > _least(noise)) < 3:
        return 0.0
    return float(np.quantile(away[away > max(_least(noise), threshold_otsu(away) / 2)], 0.7))


def _least(noise: float) -> float:
    return max(5 * noise, _FAINTEST)


def _ramp(away: np.ndarray, floor: float, full: float) -> np.ndarray:
    return np.clip((away - floor) / (full - floor), 0, 1)


def _distance(differences: np.ndarray, is_dark: bool) -> np.ndarray:
    """From the ground in colour. It is negative on the side where there is no ink."""
    distance = np.sqrt(np.mean(np.square(differences), 0))
    return np.where((differences.mean(0) > 0) == is_dark, distance, -distance)
