"""Synthetic filled shapes in any colour and pose, to try a recipe on more than strokes."""

import numpy as np
from PIL import Image, ImageDraw

_SIDE, _DRAWN_AT = 32, 128


def _star(points: int, inner: float = 1.0) -> list[tuple[float, float]]:
    angles = np.arange(2 * points) * np.pi / points
    radii = np.resize([1, inner], 2 * points)
    return list(zip(radii * np.sin(angles), -radii * np.cos(angles), strict=True))


def _mirrored(*right: tuple[float, float]) -> list[tuple[float, float]]:
    return [*right, *((-x, y) for x, y in reversed(right))]


OUTLINES = {
    "arrow": _mirrored((0, -1), (0.8, -0.1), (0.3, -0.1), (0.3, 1)),
    "bottle": _mirrored((0.15, -1), (0.15, -0.4), (0.45, -0.1), (0.45, 1)),
    "cross": _mirrored((0.3, -1), (0.3, -0.3), (1, -0.3), (1, 0.3), (0.3, 0.3), (0.3, 1)),
    "disc": _star(12),
    "shirt": _mirrored((0.5, -0.9), (1, -0.4), (0.75, -0.15), (0.5, -0.35), (0.5, 0.9)),
    "star": _star(5, 0.45),
    "triangle": _mirrored((0, -0.9), (0.9, 0.8)),
    "trousers": _mirrored((0, -1), (0.45, -1), (0.6, 1), (0.2, 1), (0, -0.3)),
}


def draw_shapes(count: int, colour: bool, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """uint8 [count,32,32,1 or 3] and each one's index in `OUTLINES`. Colour tells nothing."""
    random = np.random.default_rng(seed)
    labels, outlines = random.integers(len(OUTLINES), size=count), list(OUTLINES.values())
    return np.array([_shape(outlines[n], 3 if colour else 1, random) for n in labels]), labels


def _shape(
    outline: list[tuple[float, float]], channels: int, random: np.random.Generator
) -> np.ndarray:
    angle = random.uniform(-0.4, 0.4)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = random.normal(outline, 0.04) * random.uniform(0.5, 0.75, 2) @ turn
    corners = (corners + random.uniform(-0.1, 0.1, 2) + 1) * _DRAWN_AT / 2
    mask = Image.new("L", (_DRAWN_AT, _DRAWN_AT))
    ImageDraw.Draw(mask).polygon(corners.ravel().tolist(), 255)
    fill = random.uniform(0.15, 1, channels)
    fill *= random.uniform(0.5, 1) / fill.max()
    shade = 1 - random.uniform(0, 0.4) * np.linspace(0, 1, _SIDE)[:, None, None]
    covered = np.asarray(mask.reduce(_DRAWN_AT // _SIDE))[..., None]
    return (covered * fill * shade).astype("uint8")
