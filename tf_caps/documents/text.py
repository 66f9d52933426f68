"""The text of a page, with its places. Points are x and y in the pixels of the user's picture."""

from typing import NamedTuple

import numpy as np


class Word(NamedTuple):
    """Its `corners` [4,2] go clockwise from the top left. `confidence` is from 0 to 1."""

    text: str
    corners: np.ndarray
    confidence: float


class TextLine(NamedTuple):
    """Its `words` in reading order, an `outline` [n,2], and a `baseline` [m,2] from the left."""

    words: list[Word]
    outline: np.ndarray
    baseline: np.ndarray

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def confidence(self) -> float:
        return float(np.mean([word.confidence for word in self.words]))


class PageText(NamedTuple):
    """The `lines`, in reading order, of a picture whose `size` is its width and height."""

    name: str
    size: tuple[int, int]
    lines: list[TextLine]
    right_to_left: bool = False

    @property
    def text(self) -> str:
        return "".join(f"{line.text}\n" for line in self.lines)

    def blocks(self) -> list[list[TextLine]]:
        """Runs of lines that stand under each other."""
        blocks: list[list[TextLine]] = []
        for line in self.lines:
            if not (blocks and _follows(blocks[-1], line)):
                blocks.append([])
            blocks[-1].append(line)
        return blocks


def _follows(block: list[TextLine], line: TextLine) -> bool:
    above = np.vstack([each.outline for each in block])
    (left, top), (right, bottom) = line.outline.min(0), line.outline.max(0)
    step = line.baseline[:, 1].mean() - block[-1].baseline[:, 1].mean()
    return 0 < step < 2 * (bottom - top) and left < above[:, 0].max() and right > above[:, 0].min()
