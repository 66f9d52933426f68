"""The square of a photo that shows a face as CelebA's centre crop would, and its pixels.

A point is the complex number x + iy, with y downwards and whole numbers at the corners of pixels.
A similarity transform is then one multiplication and one addition.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from tf_caps.data.images import pictures

CELEBA_SIDE = 178
# Eyes, nose and corners of the mouth, each pair from left to right, as fractions of the crop.
# These are the means that scripts/measure_alignment.py prints.
MEAN_LANDMARKS = (
    np.array([69.4 + 91.7j, 108.0 + 91.8j, 86.9 + 115.4j, 72.1 + 132.7j, 105.7 + 132.9j])
    / CELEBA_SIDE
)
# The nose swings when the head turns, and the mouth moves with the expression.
_LANDMARK_WEIGHTS = (1, 1, 0, 0.5, 0.5)

Box = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True)
class Square:
    """A square in a photo: its top left `corner`, and the `edge` from there to its top right."""

    corner: complex
    edge: complex

    @property
    def side(self) -> float:
        return abs(self.edge)

    @property
    def corners(self) -> np.ndarray:
        """(x, y) of the four corners, [4,2]."""
        points = self.locate(np.array([0, 1, 1j, 1 + 1j]))
        return np.stack([points.real, points.imag], axis=1)

    def locate(self, fractions: np.ndarray) -> np.ndarray:
        """Where in the photo the points lie that are given as `fractions` of the square."""
        return self.corner + self.edge * fractions

    def bounds(self, photo: Image.Image, margin: int = 0) -> Box:
        """The part of `photo` that holds the square and a `margin`; at least one pixel."""
        points = self.corners
        first = np.clip(np.floor(points.min(axis=0)) - margin, 0, np.subtract(photo.size, 1))
        last = np.clip(np.ceil(points.max(axis=0)) + margin, first + 1, photo.size)
        return int(first[0]), int(first[1]), int(last[0]), int(last[1])


def centre_square(photo: Image.Image) -> Square:
    side = min(photo.size)
    return Square(complex((photo.width - side) // 2, (photo.height - side) // 2), side)


def square_around(landmarks: np.ndarray) -> Square:
    """The square in which `landmarks` [5] come closest to their mean places, by least squares."""
    edge, corner = np.polyfit(MEAN_LANDMARKS, landmarks, deg=1, w=_LANDMARK_WEIGHTS)
    return Square(corner, edge)


def cut(photo: Image.Image, square: Square, size: int) -> np.ndarray:
    """The square as uint8 [size,size,3]. Beyond the photo, its outermost pixels go on."""
    shape = (size, size, 3)
    if square == centre_square(photo):
        return pictures.fit(photo.crop(square.bounds(photo)), shape)

    # A rotation has no antialiasing, so it keeps the scale, between two steps that shrink.
    factor = max(1, int(square.side / (3 * size)))
    box = square.bounds(photo, margin=2 * factor)
    region = photo.reduce(factor, box).convert("RGB")
    corner, edge = (square.corner - complex(*box[:2])) / factor, square.edge / factor
    corners = Square(corner, edge).corners
    padding = 2 + math.ceil(max(0, -corners.min(), (corners - region.size).max()))
    padded = np.pad(
        np.asarray(region), [(padding, padding), (padding, padding), (0, 0)], mode="edge"
    )
    side = max(size, round(abs(edge)))
    upright = warp(
        Image.fromarray(padded),
        (side, side),
        corner + complex(padding, padding),
        edge / side,
        Image.Resampling.BICUBIC,
    )
    return pictures.fit(upright, shape)


def warp(
    source: Image.Image,
    size: tuple[int, int],
    origin: complex,
    step: complex,
    resample: Image.Resampling,
) -> Image.Image:
    """A picture of `size` (W, H) that shows at z what `source` has at origin + step * z, or 0."""
    matrix = (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag)
    return source.transform(size, Image.Transform.AFFINE, matrix, resample)
