"""Figures that several families draw."""

import io
from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageFont

_WIDTH = 9.0  # inches
_GAP = 2  # pixels between the images of a grid


def palette(count: int) -> np.ndarray:
    """[count,3] colours that are easy to tell apart."""
    if count <= 10:
        return np.array(mpl.colormaps["tab10"](np.arange(count)))[:, :3]
    # Steps of the golden ratio keep neighbours far apart in hue.
    return np.array(mpl.colormaps["hsv"](np.arange(count) * 0.618 % 1))[:, :3]


def plain(text: str) -> str:
    """Keeps Matplotlib from reading a user's text as a formula, and cuts a long one."""
    return (text if len(text) <= 24 else text[:23] + "…").replace("$", r"\$")


def image_rows(rows: Mapping[str, np.ndarray] | Sequence[np.ndarray]) -> Figure:
    """A row for each batch of images [n,H,W,1 or 3] in [0, 1], labelled if they are named."""
    batches = list(rows.values() if isinstance(rows, Mapping) else rows)
    height, width = (side + _GAP for side in batches[0].shape[1:3])
    sheet = np.ones((len(batches) * height, max(map(len, batches)) * width, 3))
    for row, images in enumerate(batches):
        for column, image in enumerate(images):
            top, left = row * height, column * width
            sheet[top : top + height - _GAP, left : left + width - _GAP] = image
    inches = min(_WIDTH / sheet.shape[1], 0.9 / max(height, width))
    figure = Figure(figsize=(inches * sheet.shape[1], inches * sheet.shape[0]))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(np.clip(sheet, 0, 1), interpolation="nearest")
    names = list(rows) if isinstance(rows, Mapping) else []
    axes.set_yticks((np.arange(len(names)) + 0.5) * height - _GAP, map(plain, names))
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def image_grid(images: np.ndarray, columns: int) -> Figure:
    """Images [n,H,W,1 or 3] in reading order."""
    return image_rows([images[start : start + columns] for start in range(0, len(images), columns)])


def label_font(size: float) -> ImageFont.FreeTypeFont:
    """Pillow's own font has only Latin letters."""
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), round(size))


def as_png(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def single_axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.add_subplot()
