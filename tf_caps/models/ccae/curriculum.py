"""Random training sets, and restarts that free the agreement capsules from a poor optimum."""

from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from tf_caps.data.batching import drawn_batches
from tf_caps.data.constellations import PointData, PointSets
from tf_caps.models.ccae.inference import runner
from tf_caps.models.family import Curriculum

_LAST_RESTART = 0.6  # of the steps
_TRIAL_SHAPES = 24
_TRIAL_SETS = 128


class RandomSets(Curriculum):
    """Each batch is drawn from the seed and the step alone."""

    def __init__(self, model: keras.Model, data: PointData) -> None:
        self.model = model
        self.data = data
        config = model.config
        moments = np.linspace(0, _LAST_RESTART, getattr(config, "restarts", 0)) * config.steps
        self.milestones = sorted({int(moment) for moment in moments})
        self._run = runner(model, data.test.points.shape[1])

    def batches(self, start: int) -> tf.data.Dataset:
        size = self.model.config.batch_size
        return drawn_batches(
            lambda step: self.data.sample(size, self._random(step)).inputs(), start
        )

    def at_milestone(self, step: int) -> None:
        """Tries groups of training points as each capsule's shape, and keeps what scores best.

        Gradients alone often settle on three corners of a square, or on too many of one shape.
        """
        capsules, random = self.model.capsules, self._random(step, 1)
        sets = self.data.sample(_TRIAL_SETS, random)
        best_score, best = self._run(sets)["score"].mean(), capsules.get_weights()
        for shape in _neighborhoods(sets, self.model.config.num_votes, random):
            before = best
            for capsule in range(self.model.config.num_capsules):
                capsules.set_weights(before)
                capsules.set_shape(capsule, shape)
                if (score := self._run(sets)["score"].mean()) > best_score:
                    best_score, best = score, capsules.get_weights()
        capsules.set_weights(best)

    def _random(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.model.config.seed, *key])


def _neighborhoods(sets: PointSets, most: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Groups [n,2] of 3 to `most` distinct points that lie near each other in a set."""
    distinct = (
        np.unique(points[presence > 0], axis=0)
        for points, presence in zip(sets.points, sets.presence, strict=True)
    )
    for points in [points for points in distinct if len(points) >= 3][:_TRIAL_SHAPES]:
        distances = np.linalg.norm(points - random.choice(points), axis=1)
        # The noise lets a group skip a point of another shape that lies within it.
        order = np.argsort(distances * random.lognormal(0, 0.3, len(points)))
        yield points[order[: random.integers(3, most + 1)]]
