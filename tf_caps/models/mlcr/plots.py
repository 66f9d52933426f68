"""The picture of a labeller's worst mistakes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from tf_caps.data import Faces
from tf_caps.report.drawing import plain

_MISTAKES = 18
_COLUMNS = 6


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
