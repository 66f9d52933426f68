"""Shows images beside the pictures that their figures were cut from."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from tf_caps.data import Split
from tf_caps.data.images.figures import as_batch
from tf_caps.figure import Framing
from tf_caps.report import drawing
from tf_caps.report.content import Picture

_SIDE = 96
_PAIRS, _ROWS = 6, 5
_CORNERS = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1], [1, 1, 1, 1]])
_MARK = (255, 60, 40)


def chosen_rows(images: Split, rows: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A row for each named set of indices. Framed images come in pairs, and so half as many fit."""
    if not images.is_framed:
        return {name: images.read(row) for name, row in rows.items()}
    return {name: _pairs(images, row[:_PAIRS]) for name, row in rows.items()}


def what_was_seen(images: Split, framing: Framing) -> Picture:
    rows = np.arange(min(len(images), _PAIRS * _ROWS))
    caption = (
        "Held-out pictures, each with its frame in red and beside what the model saw. That should "
        "be the whole figure and nothing else, light on black. If it is not, crop the pictures to "
        "one figure each, or set ground=scene."
    )
    figure = drawing.image_grid(_pairs(images, rows, framing), 2 * _PAIRS)
    return Picture("seen", "What the model saw", caption, figure)


def _pairs(images: Split, rows: np.ndarray, framing: Framing | None = None) -> np.ndarray:
    """[2n,side,side,3]: a picture, with its frame if `framing` is given, then its figure."""
    tiles = []
    views = (255 * images.read(rows)).astype("uint8")
    for picture, view in zip(images.originals(rows), views, strict=True):
        small = ImageOps.contain(picture, (_SIDE, _SIDE)).convert("RGB")
        if framing:
            corners = framing.isolate(as_batch(picture)).frame[0].numpy() @ _CORNERS
            points = (corners.T + 1) / 2 * (np.array(small.size) - 1)
            ImageDraw.Draw(small).polygon(points.ravel().tolist(), outline=_MARK)
        figure = Image.fromarray(np.repeat(view, 3 // view.shape[2], 2))
        tiles += [_on_tile(small), _on_tile(figure)]
    return np.array(tiles) / 255


def _on_tile(picture: Image.Image) -> Image.Image:
    return ImageOps.pad(picture, (_SIDE, _SIDE), Image.Resampling.NEAREST, color="white")
