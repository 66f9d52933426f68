"""What the search needs of a model, and the objects that pass between the two."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np


class Objects(NamedTuple):
    """n objects, each in a view whose top left corner is a row of `corners` [n,2].

    Attributes:
        kinds: [n].
        latents: [n,L], standard normal numbers that bend and move a drawing.
        drawings: [n,H,W,C].
        logits: [n], the proposer's belief in each.
        gains: [n], what each adds to the objective, given the others.
        confidence: [n], each one's share of the evidence, against other kinds in its place.
    """

    kinds: np.ndarray
    corners: np.ndarray
    latents: np.ndarray
    drawings: np.ndarray
    logits: np.ndarray
    gains: np.ndarray
    confidence: np.ndarray

    @property
    def size(self) -> int:
        return len(self.kinds)

    def rows(self, index: np.ndarray | slice) -> Self:
        return type(self)(*(each[index] for each in self))

    def joined(self, *others: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, *others, strict=True)))

    def views(self, maps: np.ndarray) -> np.ndarray:
        """[n,H,W,...]: each one's view of `maps` [h,w,...]."""
        rows, columns = (
            self.corners[:, axis, None] + np.arange(self.drawings.shape[axis + 1])
            for axis in (0, 1)
        )
        return maps[rows[:, :, None], columns[:, None]]

    def distances(self) -> np.ndarray:
        """[n,n]: the most rows or columns between each two."""
        return np.abs(self.corners[:, None] - self.corners).max(2)


class Neighbors(NamedTuple):
    """For each of n objects, J others whose views lie `offsets` [n,J,2] rows and columns away."""

    kinds: np.ndarray
    latents: np.ndarray
    offsets: np.ndarray
    is_there: np.ndarray


@dataclass(frozen=True)
class Artist:
    """Anything that proposes and draws objects.

    Attributes:
        typical: [K,H,W,C], a drawing of each kind.
        propose: from ink [h,w,C] to logits [h/2,w/2,K] that an object is centred at each place.
        refine: from views, kinds, latents, `Neighbors`, a number of steps and the weight of each
            latent's prior, to latents that draw the views better, and their drawings.
        slack: [L], factors on those weights. A latent that must vary more in a scene has less.
        overlaps: whether its objects may lie on top of each other, and not only side by side.
    """

    typical: np.ndarray
    propose: Callable[[np.ndarray], np.ndarray]
    refine: Callable[
        [np.ndarray, np.ndarray, np.ndarray, Neighbors, int, tuple[float, ...]],
        tuple[np.ndarray, np.ndarray],
    ]
    slack: np.ndarray
    overlaps: bool

    def blank(self, count: int) -> Objects:
        """Objects that draw nothing yet."""
        latents = np.zeros((count, len(self.slack)), "float32")
        drawings = np.zeros((count, *self.typical.shape[1:]), "float32")
        kinds, corners = np.zeros(count, "int32"), np.zeros((count, 2), int)
        return Objects(kinds, corners, latents, drawings, *np.ones((3, count)))
