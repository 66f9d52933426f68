"""Synthetic damage to digits [28,28] in [0, 1]. No model is trained on any of it."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from experiments.photographs import Maker, as_it_is, resized


def impulse_noise(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """A fifth of the pixels are set to black or white."""
    is_hit = random.random(digit.shape) < 0.2
    return as_it_is(np.where(is_hit, random.integers(2, size=digit.shape), digit), random)


def stray_lines(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """Two white lines, one pixel wide, each between two random points."""
    picture = as_it_is(digit, random)
    for ends in random.integers(len(digit), size=(2, 4)):
        ImageDraw.Draw(picture).line(ends.tolist(), 255)
    return picture


def haze(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """0.7 of the digit, and 0.6 of uniform noise that is blurred by 3 pixels."""
    mist = ndimage.gaussian_filter(random.random(digit.shape), 3)
    return as_it_is(0.7 * digit + 0.6 * mist, random)


def grain(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """Gaussian noise with a deviation of 0.3."""
    return as_it_is(random.normal(digit, 0.3), random)


def gap(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """Four rows or columns through the digit are wiped out."""
    first, wiped = random.integers(7, 18), digit.copy()
    (wiped if random.random() < 0.5 else wiped.T)[first : first + 4] = 0
    return as_it_is(wiped, random)


def blot(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """A white square of five pixels, anywhere."""
    picture, (x, y) = as_it_is(digit, random), random.integers(len(digit) - 4, size=2)
    ImageDraw.Draw(picture).rectangle([x, y, x + 4, y + 4], 255)
    return picture


def ruled(digit: np.ndarray, random: np.random.Generator) -> Image.Image:
    """On lined or squared paper that is turned by up to 3 degrees. Rules may be as dark as ink."""
    side = int(28 * random.uniform(1, 3))
    ink = np.pad(resized(digit, side), random.integers(side // 3 + 1, size=(2, 2)))
    y, x = np.indices(ink.shape)
    slope, gap = np.radians(random.uniform(-3, 3)), side * random.uniform(0.3, 0.9)
    width, strength = random.uniform(1, 1 + side / 56), random.uniform(0.25, 1)
    for across in (y + slope * x, x - slope * y)[: 1 + (random.random() < 0.3)]:
        distance = np.abs((across + random.uniform(0, gap)) % gap - gap / 2)
        ink = np.maximum(ink, strength * np.clip(width / 2 + 0.5 - distance, 0, 1))
    return as_it_is(random.normal(0.92 - 0.8 * ink, 0.01), random)


DAMAGE: dict[str, Maker] = {
    "impulse noise": impulse_noise,
    "stray lines": stray_lines,
    "haze": haze,
    "grain": grain,
    "gap": gap,
    "blot": blot,
    "ruled paper": ruled,
}
