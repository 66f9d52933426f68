"""Grids of images whose values have a sign."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_GAP = 2  # pixels
_LABEL_HEIGHT = 0.3  # of an image's width


def signed(values: np.ndarray, limit: np.ndarray | float | None = None) -> np.ndarray:
    """Colours [...,3] for images [...,1 or 3], with 0 as white in grey ones and grey in others.

    In a grey image, red is `limit` and blue its negative. By default all images share one limit.
    """
    limit = color_limit(values) if limit is None else limit
    levels = np.clip(0.5 + values / (2 * np.maximum(limit, 1e-12)), 0, 1)
    return mpl.colormaps["RdBu_r"](levels[..., 0])[..., :3] if values.shape[-1] == 1 else levels


def color_limit(values: np.ndarray) -> float:
    return float(np.quantile(np.abs(values), 0.998))


def each_rescaled(values: np.ndarray) -> np.ndarray:
    """`signed`, with a limit for each image."""
    return signed(values, np.abs(values).max((-3, -2, -1), keepdims=True))


def draw_tiles(
    axes: Axes,
    colors: np.ndarray,
    columns: int,
    labels: Sequence[str] = (),
    row_names: Sequence[str] = (),
) -> None:
    """Draws images [n,H,W,3] in reading order, the first few with `labels` above them."""
    count, height, width, _ = colors.shape
    above = round(_LABEL_HEIGHT * width) if len(labels) == count else 0
    down, across = height + above + _GAP, width + _GAP
    sheet = np.ones((-(-count // columns) * down, columns * across, 3))
    for number, image in enumerate(colors):
        top, left = number // columns * down + above, number % columns * across
        sheet[top : top + height, left : left + width] = image
        if number < len(labels):
            axes.text(left + width / 2, top - 1, labels[number], size=8, ha="center", va="bottom")
    axes.imshow(sheet, interpolation="nearest")
    axes.set_yticks(np.arange(len(row_names)) * down + above + height / 2, row_names, size=8)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def tile_figure(
    colors: np.ndarray, columns: int, labels: Sequence[str] = (), row_names: Sequence[str] = ()
) -> Figure:
    columns = min(columns, len(colors))
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    draw_tiles(axes, colors, columns, labels, row_names)
    height, width = axes.images[0].get_size()
    inches = min(9, 0.9 * columns)
    figure.set_size_inches(inches, inches * height / width)
    return figure
