"""Lays a report out as one HTML page that needs no other file."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from tf_caps.report.content import Picture, Report
from tf_caps.report.templates import picture_url, render

_DPI = 130
_CURVES_PER_ROW = 3


@dataclass(frozen=True)
class Page:
    """The text of report.html, and the PNG files of figures/, by the names of their pictures."""

    html: str
    figures: Mapping[str, bytes]


def render_page(report: Report, settings: Mapping[str, object]) -> Page:
    """The page of `report`, which ends with a folded table of `settings`."""
    figures = {picture.name: _png(picture.figure) for picture in report.pictures}
    values = {"report": report, "settings": settings, "figures": figures, "tile_url": _tile_url}
    return Page(str(render("report/report.html", **values)), figures)


def loss_curves(history: pd.DataFrame) -> Picture:
    """A panel for each term of a history, whose other columns are "step" and "seconds"."""
    names = history.columns.drop(["step", "seconds"], errors="ignore")
    columns = min(len(names), _CURVES_PER_ROW)
    rows = math.ceil(len(names) / columns)
    figure = Figure(figsize=(3 * columns, 1.9 * rows + 0.3), layout="constrained")
    for place, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, columns, place)
        axes.plot(history["step"], history[name], lw=1.2, marker="." if len(history) < 20 else "")
        axes.set_title(name, fontsize=10)
        axes.tick_params(labelsize=8)
        axes.locator_params(axis="x", integer=True, nbins=4, min_n_ticks=1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("step", fontsize=10)
    caption = (
        "The loss on training batches, and its terms before they are weighted. "
        "Each point is the mean over the steps since the point before. A curve that still falls "
        "at the end asks for more steps; those of two rival networks need not fall."
    )
    return Picture("loss_curves", "Loss curves", caption, figure)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=_DPI, bbox_inches="tight")
    return buffer.getvalue()


def _tile_url(image: np.ndarray) -> str:
    levels = np.rint(255 * np.clip(image, 0, 1)).astype("uint8")
    return picture_url(Image.fromarray(levels[..., 0] if levels.shape[-1] == 1 else levels))
