"""A made-up book, set in a font and printed a little badly. It needs no download."""

import functools
from collections.abc import Iterator

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

NAME = "synthetic-book"
#: The seeds of each one's pages. The second holds two more pages of the same book, for `name`.
BOOKS = {NAME: range(8), f"{NAME}-transcribed": range(8, 10)}

_WORDS = """
    the of and a to in was that with for by from her his they had were not but when
    miller river bridge garden winter morning letter printer village harbour journey
    kitchen orchard lantern meadow window sister uncle basket voyage market chapel
    quiet yellow heavy frozen quick narrow empty lazy joyful crooked sixty next every
    walked carried found opened waited crossed mixed spoke brought knew gave followed
"""
_SIZE, _MARGIN, _PITCH = (900, 1100), 70, 48


def pages(name: str) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Each as uint8 [h,w], with its lines."""
    for seed in BOOKS[name]:
        lines = prose(seed)
        yield printed(lines, seed), lines


def prose(seed: int, count: int = 20) -> list[str]:
    """Lines of words in no sensible order."""
    random, words, lines = np.random.default_rng(seed), _WORDS.split(), [""]
    shares = 1 / (np.arange(len(words)) + 12)
    starts_sentence = True
    while len(lines) <= count:
        word = str(random.choice(words, p=shares / shares.sum()))
        word = word.title() if starts_sentence else word
        word += random.choice(["", ",", "."], p=[0.84, 0.08, 0.08])
        starts_sentence = word.endswith(".")
        if _font().getlength(longer := f"{lines[-1]} {word}".strip()) < _SIZE[0] - 2 * _MARGIN:
            lines[-1] = longer
        else:
            lines.append(word)
    return lines[:-1]


def printed(lines: list[str], seed: int = 0, size: tuple[int, int] = _SIZE) -> np.ndarray:
    """uint8 [h,w]: the `lines`, unevenly inked and a little askew."""
    random, page = np.random.default_rng(seed), Image.new("L", size)
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((_MARGIN, _MARGIN + _PITCH * number), line, 255, _font())
    turned = page.rotate(random.uniform(-1, 1), Image.Resampling.BICUBIC)
    soft = ndimage.gaussian_filter(np.asarray(turned, "float32") / 255, 0.7)
    pressure = Image.fromarray(random.normal(0.33, 0.06, (40, 30)).astype("f")).resize(size)
    ink = np.clip(0.5 + 2.5 * (soft * random.normal(1, 0.12, soft.shape) - pressure), 0, 1)
    paper = np.linspace(235, 205, size[0]) + random.normal(0, 3, soft.shape)
    return (paper * (1 - 0.8 * ink)).astype("uint8")


@functools.cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont("DejaVu Serif"), 30)
