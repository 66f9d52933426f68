"""The batches of a training."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_caps.data import Faces
from tf_caps.models.fae_gan.pairs import MatchedPairs
from tf_caps.models.fae_gan.photographic.atlas import Atlas
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig


class TwoTasks(MatchedPairs):
    """Two pairs for attributes that are drawn, to each pair for one that is retouched."""

    def __init__(
        self,
        config: PhotographicConfig,
        faces: Faces,
        begin: Callable[[Faces], None],
        atlas: Atlas,
    ) -> None:
        super().__init__(config, faces, begin)
        self.atlas, self.early_steps = atlas, config.early_steps
        self.milestones = (0, config.early_steps)

    def batches(self, start: int) -> tf.data.Dataset:
        phase = {"early" if start < self.early_steps else "late": np.ones(self.config.batch_size)}
        return super().batches(start).map(lambda batch: batch | phase)

    def chosen(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        groups = -(-self.config.batch_size // 6)
        drawn, retouched = (
            [each for each in self.attributes if way[each]] or self.attributes
            for way in (self.atlas.is_drawn.numpy(), self.atlas.is_retouched.numpy())
        )
        # With few examples of one state there is less to learn, and they are soon known by heart.
        odds = np.sqrt([min(map(len, self.members[each])) for each in drawn])
        attributes = np.column_stack(
            [
                random.choice(drawn, (groups, 2), p=odds / odds.sum()),
                random.choice(retouched, groups),
            ]
        )
        return attributes.ravel(), np.arange(6 * groups).reshape(-1, 3, 2).swapaxes(1, 2).ravel()
