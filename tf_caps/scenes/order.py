"""The order in which a person would read objects."""

import numpy as np


def reading_order(boxes: np.ndarray, object_size: float) -> list[int]:
    """The rows of `boxes` [n,4] in lines from the top, each from the left. A line may bend."""
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    lines: list[list[int]] = []
    levels: list[float] = []
    for row in np.argsort(centres[:, 0], kind="stable").tolist():
        gaps = np.abs(np.subtract(levels, centres[row, 1]))
        if len(gaps) and gaps.min() < 0.6 * object_size:
            line = int(gaps.argmin())
            lines[line].append(row)
            levels[line] += (centres[row, 1] - levels[line]) / min(len(lines[line]), 8)
        else:
            lines.append([row])
            levels.append(centres[row, 1])
    return [row for line in np.argsort(levels) for row in lines[line]]
