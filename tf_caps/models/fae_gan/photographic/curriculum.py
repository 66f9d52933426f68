"""The batches of a training."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_caps.data import Faces
from tf_caps.models.fae_gan.pairs import MatchedPairs
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.generator import PhotographicGenerator
from tf_caps.models.inference import collect

_STEPS_PER_EXAMPLE = 12  # the finder is slow, so retouching is learned on a sample
_PRESENT = 0.8  # how often the face to restore has its colour; the others' are all kinds


def examples(labels: np.ndarray, suits: np.ndarray, count: int) -> np.ndarray:
    """The rows of `count` faces in each state of each attribute that `suits` [C], or of all."""
    order = np.random.default_rng(0).permutation(len(labels))
    states = [column == state for column in labels[order].T[suits] for state in (0, 1)]
    return np.unique(np.concatenate([order[:count], *(order[each][:count] for each in states)]))


class TwoTasks(MatchedPairs):
    """Two pairs for attributes that are drawn, to each pair for one that is retouched."""

    def __init__(
        self,
        config: PhotographicConfig,
        faces: Faces,
        begin: Callable[[Faces], None],
        generator: PhotographicGenerator,
    ) -> None:
        super().__init__(config, faces, begin)
        self.atlas, self.finder = generator.atlas, generator.finder
        self.early_steps = config.early_steps
        self.milestones = (0, config.early_steps)
        self.scores: dict[int, np.ndarray] = {}
        self.sampled: dict[int, list[np.ndarray]] = {}
        self.odds = np.sqrt([min(map(len, each)) for each in self.members])

    def batches(self, start: int) -> tf.data.Dataset:
        self.scores, self.sampled = self._sample() if start < self.early_steps else ({}, {})
        phase = {"early" if start < self.early_steps else "late": np.ones(self.config.batch_size)}
        return super().batches(start).map(lambda batch: batch | phase)

    def maps(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        blank = np.zeros(self.finder.offsets.shape, "float32")
        found = np.array([self.scores.get(row, blank) for row in rows])
        return super().maps(rows) | {"scores": found}

    def states(self, attribute: int, random: np.random.Generator) -> list[np.ndarray]:
        if attribute not in self.sampled:
            return super().states(attribute, random)
        return self.sampled[attribute][:: -1 if random.random() < _PRESENT else 1]

    def _sample(self) -> tuple[dict[int, np.ndarray], dict[int, list[np.ndarray]]]:
        """The finder's scores for the faces on which retouching is learned, and their states."""
        suits = self.atlas.is_retouched.numpy() > 0
        rows = examples(self.faces.labels, suits, max(self.early_steps // _STEPS_PER_EXAMPLE, 100))
        images = self.faces.images.subset(rows)
        scores = collect(lambda x: {"scores": self.finder(2 * x - 1)}, images)["scores"]
        states = {
            attribute: [np.intersect1d(each, rows) for each in self.members[attribute]]
            for attribute in np.flatnonzero(suits).tolist()
        }
        return dict(zip(rows, scores, strict=True)), states

    def chosen(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        groups = -(-self.config.batch_size // 6)
        drawn, retouched = (
            [each for each in self.attributes if way[each]] or self.attributes
            for way in (self.atlas.is_drawn.numpy(), self.atlas.is_retouched.numpy())
        )
        # With few examples of one state there is less to learn, and they are soon known by heart.
        attributes = np.column_stack(
            [
                random.choice(among, (groups, count), p=self.odds[among] / self.odds[among].sum())
                for among, count in ((drawn, 2), (retouched, 1))
            ]
        )
        return attributes.ravel(), np.arange(6 * groups).reshape(-1, 3, 2).swapaxes(1, 2).ravel()
