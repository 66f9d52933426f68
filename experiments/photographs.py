"""Synthetic pictures of real digits: moved, distorted, or as a phone might photograph them."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy import ndimage

Maker = Callable[[np.ndarray, np.random.Generator], Image.Image]

_CANVAS = 40


def as_it_is(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """Every maker takes a digit [28,28] in [0, 1]."""
    return _picture(digit)


def placed(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """Anywhere on a black canvas of 40x40."""
    return _picture(_anywhere(_tight(digit), (_CANVAS, _CANVAS), random))


def distorted(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """Turned by up to 20 degrees, sheared and scaled by up to 0.2, and anywhere on 40x40."""
    angle, shear = np.radians(random.uniform(-20, 20)), random.uniform(-0.2, 0.2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    inverse = np.linalg.inv(turn @ [[1, 0], [shear, 1]] @ np.diag(random.uniform(0.8, 1.2, 2)))
    offset = (np.array(digit.shape) - 1) / 2 - inverse @ np.full(2, (_CANVAS - 1) / 2)
    return placed(ndimage.affine_transform(digit, inverse, offset, (_CANVAS,) * 2, order=1), random)


def photographed(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    return Image.open(io.BytesIO(photograph(digit, random)))


def photograph(digit: np.ndarray, random: np.random.Generator) -> bytes:
    """In pencil, ink or chalk, off centre on unevenly lit paper, as a JPEG of 48 to 400 pixels."""
    height, width = (48 * 6.4 ** random.random() * random.uniform(1, 1.3, 2)).astype(int)
    side = max(round(min(height, width) * random.uniform(0.3, 1)), 24)
    ink = resized(digit, side)
    if side > 80 and random.random() < 0.4:  # a fine point
        depth = ndimage.distance_transform_edt(ink > 0.3)
        ridge = depth - ndimage.maximum_filter(depth, side // 12) + side / 50
        ink = np.clip(ridge, 0, 1) * (depth > 0)
    return on_paper(_anywhere(_tight(ink), (height, width), random), side, random)


def resized(digit: np.ndarray, side: int) -> np.ndarray:
    return np.asarray(_picture(digit).resize((side, side), Image.Resampling.BICUBIC)) / 255


def on_paper(ink: np.ndarray, side: int, random: np.random.Generator) -> bytes:
    """A JPEG of `ink` [h,w], which holds a digit that was resized to `side`."""
    paper = random.uniform(0.7, 0.98) * random.uniform(0.82, 1, 3)
    medium = random.choice(["pencil", "ink", "chalk"])
    if medium == "pencil":
        color = paper * random.uniform(0.35, 0.7)
    elif medium == "ink":
        color = random.permutation([0.08, 0.1, random.uniform(0.1, 0.7)])
    else:
        paper, color = random.uniform(0.08, 0.32, 3), random.uniform(0.7, 0.95, 3)
    if medium != "ink":
        ink = ink * np.clip(0.85 + 0.2 * _noise(ink.shape, side / 60, random), 0, 1)
    scene = (paper + ink[..., None] * (color - paper)) * _light(ink.shape, random)[..., None]
    scene = ndimage.gaussian_filter(scene, (blur := random.uniform(0, 0.9), blur, 0))
    scene += random.normal(0, random.uniform(0.003, 0.025), scene.shape)
    _picture(scene).save(file := io.BytesIO(), "JPEG", quality=int(random.integers(50, 95)))
    return file.getvalue()


MAKERS: dict[str, Maker] = {
    "as they are": as_it_is,
    "anywhere on 40x40": placed,
    "affNIST-like": distorted,
    "photographed": photographed,
}


def _light(size: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """A slope, a vignette, the paper's grain and, half of the time, a soft shadow."""
    y, x = np.meshgrid(*(np.linspace(-0.5, 0.5, side) for side in size), indexing="ij")
    slope, middle = random.uniform(-0.35, 0.35, 2), random.uniform(-0.3, 0.3, 2)
    light = 1 + slope[0] * y + slope[1] * x
    light *= 1 - random.uniform(0, 0.45) * ((y - middle[0]) ** 2 + (x - middle[1]) ** 2)
    if random.random() < 0.5:
        angle = random.uniform(0, 2 * np.pi)
        across = y * np.sin(angle) + x * np.cos(angle) - random.uniform(-0.3, 0.3)
        light *= 1 - random.uniform(0.1, 0.35) / (1 + np.exp(-across / random.uniform(0.03, 0.12)))
    return light / light.max() * (1 + 0.01 * _noise(size, 1.5, random))


def _noise(size: tuple[int, ...], grain: float, random: np.random.Generator) -> np.ndarray:
    noise = ndimage.gaussian_filter(random.normal(size=size), grain)
    return noise / noise.std()


def _tight(ink: np.ndarray) -> np.ndarray:
    return ink[ndimage.find_objects((ink > 0).astype(int))[0]]


def _anywhere(ink: np.ndarray, size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    room = np.subtract(size, ink.shape)
    before = random.integers(0, room + 1)
    return np.pad(ink, np.stack([before, room - before], 1))


def _picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(np.uint8(np.rint(255 * np.clip(pixels, 0, 1))))
