"""Plots with a row for each yes-or-no label."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from tf_caps.report.drawing import plain, single_axes

_MOST_NAMES = 120  # beyond this, names would overlap or the picture would be too large to draw


def label_bars(
    names: Sequence[str], bars: np.ndarray, marks: Mapping[str, np.ndarray], measure: str
) -> Figure:
    """A bar for each label [C], the highest first, and up to three kinds of marks on them."""
    order = np.argsort(np.nan_to_num(bars, nan=-1), kind="stable")
    places = np.arange(len(names))
    figure, axes = single_axes(7, 1.2 + 0.19 * min(len(names), _MOST_NAMES))
    axes.barh(places, bars[order], color="#9db9dd", label=measure)
    for (name, values), style in zip(marks.items(), ("k|", "C3.", "C2x"), strict=False):
        axes.plot(values[order], places, style, label=name, clip_on=False)
    axes.set_yticks(*_ticks([names[label] for label in order]), fontsize=8)
    axes.set(xlim=(0, 1), ylim=(-0.7, len(names) - 0.3))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize=9)
    return figure


def dependency_map(names: Sequence[str], matrix: np.ndarray) -> Figure:
    side = min(3.5 + 0.14 * len(names), 14)
    figure, axes = single_axes(side + 0.6, side)
    figure.colorbar(axes.imshow(matrix, vmin=0, vmax=1, cmap="Blues"), shrink=0.6)
    axes.set_xticks(*_ticks(names), fontsize=8, rotation=90)
    axes.set_yticks(*_ticks(names), fontsize=8)
    return figure


def _ticks(names: Sequence[str]) -> tuple[range, list[str]]:
    step = -(-len(names) // _MOST_NAMES)
    return range(0, len(names), step), [plain(name) for name in names[::step]]
