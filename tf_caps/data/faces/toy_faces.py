"""Synthetic faces, drawn from their labels and a few numbers that no label names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from tf_caps.data.faces.labelled import Faces
from tf_caps.data.split import Split

NAME = "toy-faces"
ATTRIBUTES = (
    *("Bald", "Bangs", "Black_Hair", "Blond_Hair", "Brown_Hair", "Bushy_Eyebrows", "Eyeglasses"),
    *("Male", "Mouth_Slightly_Open", "Mustache", "No_Beard", "Pale_Skin", "Young"),
)

Colour = tuple[int, ...]

_COUNTS = {"train": 4000, "validation": 250, "test": 500}
_TRAITS = 12
_MIN_CANVAS = 128  # Pillow draws without antialiasing, so faces are drawn large and reduced
_HAIR = {"Black_Hair": (22, 20, 24), "Blond_Hair": (245, 210, 70), "Brown_Hair": (125, 62, 22)}
_GREY_HAIR = (165, 165, 168)
_DARK = (45, 30, 25)
_WHITE = (255, 255, 255)
_SHARES = {
    "Bushy_Eyebrows": 0.4,
    "Eyeglasses": 0.4,
    "Male": 0.5,
    "Mouth_Slightly_Open": 0.5,
    "Mustache": 0.35,
    "No_Beard": 0.65,
    "Pale_Skin": 0.35,
    "Young": 0.6,
}


def make(size: int) -> dict[str, Faces]:
    """The three splits, at `size` pixels a side. Every size shows the same faces."""
    splits = {}
    for seed, (split, count) in enumerate(_COUNTS.items()):
        random = np.random.default_rng(seed)
        labels, traits = _choose_labels(random, count), random.random((count, _TRAITS))
        pixels = np.empty((count, size, size, 3), np.uint8)
        for row in range(count):
            pixels[row] = draw(labels[row], traits[row], size)
        names = [f"{NAME}:{split}[{row}]" for row in range(count)]
        splits[split] = Faces(Split(pixels, np.arange(count), names, None), labels)
    return splits


def _choose_labels(random: np.random.Generator, count: int) -> np.ndarray:
    """int8 [count,13]. Labels are independent, except for those that exclude each other."""
    columns = {name: random.random(count) < share for name, share in _SHARES.items()}
    colour = random.integers(len(_HAIR) + 1, size=count)
    columns |= {name: colour == i for i, name in enumerate(_HAIR)}
    cut = random.random(count)
    columns |= {"Bald": cut < 0.25, "Bangs": cut > 0.67}
    return np.stack([columns[name] for name in ATTRIBUTES], axis=1).astype(np.int8)


def draw(labels: np.ndarray, traits: np.ndarray, size: int) -> np.ndarray:
    """One face, uint8 [size,size,3], from 0/1 `labels` [13] and `traits` [12] in [0, 1]."""
    has = {name for name, label in zip(ATTRIBUTES, labels.tolist(), strict=True) if label}
    hue, light, shirt, tone, shine, x, y, zoom, width, chin, gaze, smile = traits.tolist()
    factor = max(2, -(-_MIN_CANVAS // size))
    side = size * factor
    # Strong greens to purples, against which every hair and skin stands out.
    background = ImageColor.getrgb(f"hsl({110 + 170 * hue:.0f},55%,{38 + 20 * light:.0f}%)")
    canvas = Image.new("RGB", (side, side), background)
    scale = side * (0.96 + 0.08 * zoom)
    pen = _Pen(
        ImageDraw.Draw(canvas),
        middle=side * (0.48 + 0.04 * x),
        top=side * (0.58 + 0.04 * y) - 0.6 * scale,
        scale=scale,
    )
    hair = next((_HAIR[name] for name in _HAIR if name in has), _GREY_HAIR)
    lightest, darkest = (
        ((255, 244, 238), (244, 226, 218))
        if "Pale_Skin" in has
        else ((226, 168, 124), (184, 128, 90))
    )
    head = _Head(
        has,
        skin=_mix(lightest, darkest, tone),
        hair=_mix(hair, _WHITE, 0.08 * shine),
        width=0.255 + 0.03 * width,
        chin=0.91 + 0.03 * chin,
    )
    _draw_body(pen, head, ImageColor.getrgb(f"hsl({360 * shirt:.0f},50%,45%)"))
    _draw_head(pen, head)
    _draw_cheeks(pen, head)
    _draw_eyes(pen, head, gaze)
    _draw_mouth(pen, head, smile)
    return np.asarray(canvas.reduce(factor))


@dataclass(frozen=True)
class _Head:
    has: set[str]
    skin: Colour
    hair: Colour
    width: float
    chin: float

    @property
    def shadow(self) -> Colour:
        return _mix(self.skin, _DARK, 0.25)


@dataclass(frozen=True)
class _Pen:
    """Draws in shares of the picture's side: x from the face's middle, and y from the top.

    As in a cropped CelebA picture, the eyes lie at (±0.11, 0.51) and the mouth at (0, 0.75).
    """

    canvas: ImageDraw.ImageDraw
    middle: float
    top: float
    scale: float

    def oval(self, x: float, y: float, half_width: float, half_height: float, fill: Colour) -> None:
        corners = [(x - half_width, y - half_height), (x + half_width, y + half_height)]
        self.canvas.ellipse(self._pixels(corners), fill)

    def ovals(
        self, x: float, y: float, half_width: float, half_height: float, fill: Colour
    ) -> None:
        """An oval and its mirror image."""
        self.oval(-x, y, half_width, half_height, fill)
        self.oval(x, y, half_width, half_height, fill)

    def shapes(self, outline: Sequence[tuple[float, float]], fill: Colour) -> None:
        """A polygon and its mirror image."""
        self.canvas.polygon(self._pixels(outline), fill)
        self.canvas.polygon(self._pixels([(-x, y) for x, y in outline]), fill)

    def strokes(
        self, start: tuple[float, float], end: tuple[float, float], height: float, fill: Colour
    ) -> None:
        """A line that is `height` thick from top to bottom, and its mirror image."""
        (x0, y0), (x1, y1), half = start, end, height / 2
        self.shapes([(x0, y0 - half), (x1, y1 - half), (x1, y1 + half), (x0, y0 + half)], fill)

    def _pixels(self, points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
        return [(self.middle + x * self.scale, self.top + y * self.scale) for x, y in points]


def _mix(first: Colour, second: Colour, share: float) -> Colour:
    return tuple(round(a + (b - a) * share) for a, b in zip(first, second, strict=True))


def _draw_body(pen: _Pen, head: _Head, shirt: Colour) -> None:
    """The shoulders, and the hair behind the head, of which a bald one keeps the sides."""
    if "Male" in head.has:
        pen.ovals(head.width - 0.01, 0.47, 0.075, 0.115, head.hair)
    else:
        pen.ovals(head.width - 0.03, 0.66, 0.125, 0.3, head.hair)
    if "Bald" not in head.has:
        pen.oval(0, 0.38, head.width + 0.06, 0.29, head.hair)
    pen.oval(0, 1.1, 0.46, 0.17, shirt)
    pen.oval(0, 0.88, 0.16 if "Male" in head.has else 0.11, 0.14, head.shadow)


def _draw_head(pen: _Pen, head: _Head) -> None:
    width, chin = head.width, head.chin
    pen.oval(0, 0.43, width, 0.27, head.skin)
    jaw = (0.95, 0.62) if "Male" in head.has else (0.82, 0.36)
    outline = [(0, 0.43), (width, 0.43), (width, 0.62)]
    lower = [(width * jaw[0], chin - 0.13), (width * jaw[1], chin - 0.015), (0, chin)]
    pen.shapes([*outline, *lower], head.skin)
    if "No_Beard" not in head.has:
        edge = [(x, y + 0.025) for x, y in lower]
        pen.shapes([(0, 0.835), (0.13, 0.825), (0.19, 0.73), (width, 0.67), *edge], _DARK)
    if "Bald" not in head.has:
        middle, side = (0.365, 0.365) if "Bangs" in head.has else (0.2, 0.24)
        crown = [(0, 0.13), (0.16, 0.15), (width + 0.01, 0.27), (width + 0.01, 0.42)]
        pen.shapes([*crown, (width - 0.07, side), (0, middle)], head.hair)


def _draw_cheeks(pen: _Pen, head: _Head) -> None:
    """Age shows on the cheeks, which neither bangs, glasses nor a beard can cover."""
    pen.oval(0, 0.615, 0.03, 0.028, head.shadow)
    if "Young" in head.has:
        pen.ovals(0.165, 0.635, 0.058, 0.042, _mix(head.skin, (255, 80, 110), 0.6))
    else:
        line = _mix(head.skin, _DARK, 0.6)
        pen.strokes((0.085, 0.595), (0.225, 0.615), 0.016, line)
        pen.strokes((0.105, 0.64), (0.215, 0.675), 0.016, line)


def _draw_eyes(pen: _Pen, head: _Head, gaze: float) -> None:
    thickness = 0.052 if "Bushy_Eyebrows" in head.has else 0.008
    pen.strokes((0.04, 0.415), (0.19, 0.42), thickness, _DARK)
    if "Eyeglasses" in head.has:
        frame = (15, 25, 90)
        pen.strokes((0, 0.505), (head.width, 0.505), 0.026, frame)
        pen.ovals(0.115, 0.518, 0.102, 0.066, frame)
        pen.ovals(0.115, 0.518, 0.074, 0.04, (140, 195, 240))
    pen.ovals(0.11, 0.515, 0.046, 0.025, _WHITE)
    for x in (-0.11, 0.11):
        pen.oval(x + 0.03 * (gaze - 0.5), 0.515, 0.022, 0.024, _DARK)


def _draw_mouth(pen: _Pen, head: _Head, smile: float) -> None:
    lips = _mix(head.skin, (130, 55, 50), 0.7) if "Male" in head.has else (215, 25, 55)
    width = 0.09 + 0.02 * smile
    if "Mouth_Slightly_Open" in head.has:
        pen.oval(0, 0.762, width, 0.056, lips)
        pen.oval(0, 0.762, width - 0.016, 0.042, (50, 5, 15))
        pen.oval(0, 0.742, width - 0.035, 0.017, _WHITE)
    else:
        pen.oval(0, 0.752, width, 0.018, lips)
    if "Mustache" in head.has:
        pen.shapes([(0, 0.655), (0.08, 0.66), (0.145, 0.725), (0.06, 0.705), (0, 0.7)], _DARK)
