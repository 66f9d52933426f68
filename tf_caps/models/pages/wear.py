"""Changes a strip as another printing would, so that a network learns from few lines."""

import numpy as np

from tf_caps.documents.strips import HEIGHT, MIDDLE


def worn(strips: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`strips` [B,HEIGHT,W], as if set and printed again: bent, inked otherwise, and rough."""
    count, _, width = strips.shape

    def field(rows: int, spacing: int) -> np.ndarray:
        """Smooth noise [B,HEIGHT,W], which changes once in `spacing` columns."""
        knots = random.standard_normal((count, rows, width // spacing + 2), "float32")
        return _between(HEIGHT, rows) @ knots @ _between(width, knots.shape[2]).T

    rows = np.arange(HEIGHT, dtype="f")[:, None] - MIDDLE
    y = MIDDLE + rows * (1 + 0.05 * field(1, 90)) + 0.7 * field(1, 40) + 0.3 * field(4, 8)
    x = np.arange(width, dtype="f") + rows * 0.05 * field(1, 90) + 0.5 * field(3, 10)
    y, x = y.clip(0, HEIGHT - 1.001), x.clip(0, width - 1.001)
    top, left, flat = y.astype("i"), x.astype("i"), strips.ravel()
    corner = (np.arange(count, dtype="i")[:, None, None] * HEIGHT + top) * width + left
    down, right = y - np.floor(y), x - np.floor(x)
    upper, lower = (
        flat[start] + right * (flat[start + 1] - flat[start]) for start in (corner, corner + width)
    )
    ink = upper + down * (lower - upper)
    level = 0.15 * field(2, 40) + 0.1 * field(14, 3)
    gain = np.exp(0.2 + 0.2 * field(1, 60))
    return np.clip(gain * (ink - 0.45) + 0.45 + level * np.minimum(4 * ink, 1), 0, 1)


def _between(points: int, knots: int) -> np.ndarray:
    """[points,knots], which interpolates."""
    places = np.linspace(0, knots - 1, points, dtype="f")
    return np.maximum(1 - np.abs(places[:, None] - np.arange(knots, dtype="f")), 0)
