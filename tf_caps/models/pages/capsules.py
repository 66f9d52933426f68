"""The weights that hold a book's alphabet, and the sample of its lines that taught it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tf_caps.clustering.novelty import usual
from tf_caps.documents.strips import HEIGHT
from tf_caps.layers.composite import Composite
from tf_caps.models.pages import glyphs, spacing
from tf_caps.models.pages.alphabet import WIDTH, Alphabet
from tf_caps.models.pages.config import PagesConfig
from tf_caps.models.pages.discovery import discovered
from tf_caps.models.pages.glyphs import Glyphs
from tf_caps.models.pages.search import Search


@dataclass(frozen=True)
class Font:
    """All that is known of a book's type.

    Attributes:
        sides, least_gap: as `spacing.fitted_sides` gives them.
        usual_misfit: that of the median strip.
        novel_misfit: what 99 in 100 glyphs stay below.
    """

    alphabet: Alphabet
    sides: np.ndarray
    least_gap: float
    usual_misfit: float
    novel_misfit: float

    def explain(self, inks: Sequence[np.ndarray]) -> list[Glyphs]:
        return glyphs.explained(self.alphabet, self._search, inks)

    def with_gaps(self, found: Glyphs) -> tuple[np.ndarray, np.ndarray]:
        return spacing.with_gaps(found, self.sides, self.least_gap)

    @cached_property
    def _search(self) -> Search:
        return Search(self.alphabet)


class BookCapsules(Composite):
    """There is room for `num_clusters` kinds, of which those with a count come first."""

    def __init__(self, config: PagesConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        kinds, columns, self._seed = config.num_clusters, config.sample_columns, config.seed

        def fixed(name: str, *shape: int, dtype: str = "float32") -> Any:
            return self.add_weight(shape, "zeros", dtype, trainable=False, name=name)

        self.drawings, self.counts = fixed("drawings", kinds, HEIGHT, WIDTH), fixed("counts", kinds)
        self.sides, self.levels = fixed("sides", kinds, 2), fixed("levels", 3)
        self.ink = fixed("ink", HEIGHT, columns, dtype="uint8")
        self.is_last = fixed("is_last", columns, dtype="uint8")

    def font(self) -> Font:
        used = self.counts.numpy() > 0
        alphabet = Alphabet(self.drawings.numpy(), self.counts.numpy().astype(int)).subset(used)
        return Font(alphabet, self.sides.numpy()[used], *self.levels.numpy().tolist())

    def sample(self) -> list[np.ndarray]:
        """The strips [HEIGHT,W] that it learned from."""
        ends = np.flatnonzero(self.is_last.numpy()) + 1
        return [each / np.float32(255) for each in np.split(self.ink.numpy(), ends, 1)[:-1]]

    def learn(self, inks: Sequence[np.ndarray]) -> None:
        """From as many of `inks` as there is room for. Kinds that `--init` brought stay."""
        room = self.ink.shape[1]
        ends = np.unique(np.cumsum([ink.shape[1] for ink in inks]).clip(max=room))
        pixels = np.rint(255 * np.hstack(inks[: len(ends)])[:, :room]).astype("uint8")
        self.ink.assign(np.pad(pixels, [(0, 0), (0, room - ends[-1])]))
        self.is_last.assign(np.isin(np.arange(room) + 1, ends).astype("uint8"))
        inks, alphabet = self.sample(), self.font().alphabet
        alphabet = alphabet or discovered(inks, self.counts.shape[0], self._seed)
        found = glyphs.explained(alphabet, Search(alphabet), inks)
        sides, least_gap = spacing.fitted_sides(alphabet, found)
        misfits = [glyphs.strip_misfit(alphabet, *pair) for pair in zip(inks, found, strict=True)]
        novel = usual(np.concatenate([[0], *(each.misfits for each in found)]))
        self.levels.assign([least_gap, np.median(misfits), novel])
        rows = (alphabet.drawings, alphabet.counts, sides)
        for weight, own in zip((self.drawings, self.counts, self.sides), rows, strict=True):
            weight.assign(np.concatenate([own, np.zeros(weight.shape)[len(own) :]]))
