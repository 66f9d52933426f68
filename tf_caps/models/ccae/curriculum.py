"""Random training scenes, and restarts that free the agreement capsules from a poor optimum."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tf_caps.data.constellations import PointData, PointSets
from tf_caps.models.ccae.inference import runner, scene_specs
from tf_caps.models.ccae.model import ConstellationAutoencoder
from tf_caps.models.family import Curriculum

_LAST_RESTART = 0.6  # of the steps
_TRIAL_SHAPES = 24
_TRIAL_SCENES = 128


class RandomScenes(Curriculum):
    """Each batch is drawn from the seed and the step alone."""

    def __init__(self, model: ConstellationAutoencoder, data: PointData) -> None:
        self.model = model
        self.data = data
        self.num_points = data.test.points.shape[1]
        config = model.config
        moments = np.linspace(0, _LAST_RESTART, config.restarts) * config.steps
        self.milestones = sorted({int(moment) for moment in moments})
        self._run = runner(model, self.num_points)

    def batches(self, start: int) -> tf.data.Dataset:
        size, specs = self.model.config.batch_size, scene_specs(self.num_points)

        def draw(step: np.int64) -> tuple[np.ndarray, np.ndarray]:
            return self.data.sample(size, self._random(int(step)))[:2]

        def batch(step: tf.Tensor) -> dict[str, tf.Tensor]:
            arrays = tf.numpy_function(draw, [step], [tf.float32] * 2, stateful=False)
            return {
                name: tf.ensure_shape(array, (size, *spec.shape[1:]))
                for (name, spec), array in zip(specs.items(), arrays, strict=True)
            }

        return tf.data.Dataset.counter(start).map(batch)

    def at_milestone(self, step: int) -> None:
        """Tries groups of training points as each capsule's shape, and keeps what scores best.

        Gradients alone often settle on three corners of a square, or on too many of one shape.
        """
        capsules, random = self.model.capsules, self._random(step, 1)
        scenes = self.data.sample(_TRIAL_SCENES, random)
        best_score, best = self._run(scenes)["score"].mean(), capsules.get_weights()
        for shape in _neighborhoods(scenes, self.model.config.num_votes, random):
            before = best
            for capsule in range(self.model.config.num_capsules):
                capsules.set_weights(before)
                capsules.set_shape(capsule, shape)
                if (score := self._run(scenes)["score"].mean()) > best_score:
                    best_score, best = score, capsules.get_weights()
        capsules.set_weights(best)

    def _random(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.model.config.seed, *key])


def _neighborhoods(
    scenes: PointSets, most: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Groups [n,2] of 3 to `most` distinct points that lie near each other in a scene."""
    distinct = (
        np.unique(points[presence > 0], axis=0)
        for points, presence in zip(scenes.points, scenes.presence, strict=True)
    )
    for points in [points for points in distinct if len(points) >= 3][:_TRIAL_SHAPES]:
        distances = np.linalg.norm(points - random.choice(points), axis=1)
        # The noise lets a group skip a point of another shape that lies within it.
        order = np.argsort(distances * random.lognormal(0, 0.3, len(points)))
        yield points[order[: random.integers(3, most + 1)]]
