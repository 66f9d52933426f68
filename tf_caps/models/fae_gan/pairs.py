"""The batches on which our own editors train."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tf_caps.data import Faces
from tf_caps.data.batching import drawn_batches
from tf_caps.models.fae_gan.attributes import rivals
from tf_caps.models.fae_gan.config import MethodConfig
from tf_caps.models.family import Curriculum

_CANDIDATES = 16  # among which the most similar partner is chosen


class MatchedPairs(Curriculum):
    """Pairs of faces that differ in one attribute and in few others. Each is the other's example.

    Otherwise a moustache would bring along all else that is common among those who wear one.
    """

    milestones: Sequence[int] = (0,)

    def __init__(self, config: MethodConfig, faces: Faces, begin: Callable[[Faces], None]) -> None:
        self.config, self.faces, self.begin = config, faces, begin
        self.members = [
            [np.flatnonzero(column == state) for state in (0, 1)] for column in faces.labels.T
        ]
        self.attributes = [i for i, own in enumerate(self.members) if all(map(len, own))]
        wanted = "such that one is both present and absent in training"
        config.require(bool(self.attributes), "label_names", wanted)
        self.others = 1 - rivals(config.label_names) - np.eye(len(config.label_names))

    def at_milestone(self, step: int) -> None:
        self.begin(self.faces)

    def batches(self, start: int) -> tf.data.Dataset:
        return drawn_batches(self._draw, start).prefetch(2)

    def chosen(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The attribute of each pair, and the order in which their faces go into the batch."""
        size = self.config.batch_size
        return random.choice(self.attributes, -(-size // 2)), np.arange(size)

    def states(self, attribute: int, random: np.random.Generator) -> list[np.ndarray]:
        """The rows from which a pair's first face comes, and those for its partner."""
        return self.members[attribute][:: random.choice([1, -1])]

    def maps(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """What is mirrored with a face, [B,h,w,c] each."""
        return {"images": self.faces.images.read(rows)}

    def _draw(self, step: int) -> dict[str, np.ndarray]:
        config, labels = self.config, self.faces.labels
        random, size = np.random.default_rng([config.seed, step]), config.batch_size
        (attributes, order), pairs = self.chosen(random), []
        for attribute in attributes:
            own, other = self.states(attribute, random)
            first, candidates = random.choice(own), random.choice(other, _CANDIDATES)
            distances = (labels[candidates] != labels[first]) @ self.others[attribute]
            pairs += [first, candidates[distances.argmin()]]
        rows = np.array(pairs)[order[:size]]
        maps = self.maps(rows)
        if config.mirror:
            is_mirrored = random.random((size, 1, 1, 1)) < 0.5
            maps = {name: np.where(is_mirrored, x[:, :, ::-1], x) for name, x in maps.items()}
        chosen = np.int32(attributes).repeat(2)[order[:size]]
        faces = {"images": maps["images"][:, None], "labels": labels[rows, None]}
        return maps | faces | {"attribute": chosen}
