"""The pictures of a labeller's report."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from tf_caps.data import Faces
from tf_caps.report.drawing import plain, single_axes

_MISTAKES = 18
_COLUMNS = 6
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


def worst_mistakes(
    probabilities: np.ndarray, labels: np.ndarray, threshold: float | np.ndarray
) -> list[tuple[int, int]]:
    """The face and the label of each label's worst mistake, the most confident first."""
    is_wrong = np.where(probabilities > threshold, labels == 0, labels == 1)
    errors = np.where(is_wrong, np.abs(probabilities - labels), -1)
    order = np.argsort(-errors.max(0), kind="stable")[:_MISTAKES]
    faces = errors.argmax(0).tolist()
    return [(faces[label], label) for label in order if is_wrong[:, label].any()]


def mistake_grid(
    mistakes: Sequence[tuple[int, int]],
    faces: Faces,
    names: Sequence[str],
    probabilities: np.ndarray,
) -> Figure:
    rows = -(-len(mistakes) // _COLUMNS)
    figure = Figure(figsize=(9, 1.85 * rows), layout="constrained")
    for place, (face, label) in enumerate(mistakes, start=1):
        axes = figure.add_subplot(rows, _COLUMNS, place)
        axes.imshow(faces.images.read([face])[0])
        truth = "present" if faces.labels[face, label] else "absent"
        chance = probabilities[face, label]
        axes.set_title(f"{plain(names[label])}\nlabelled {truth}, p {chance:.3f}", fontsize=8)
        axes.set_axis_off()
    return figure


def _ticks(names: Sequence[str]) -> tuple[range, list[str]]:
    step = -(-len(names) // _MOST_NAMES)
    return range(0, len(names), step), [plain(name) for name in names[::step]]
