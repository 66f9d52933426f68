"""Runs a model over any number of scenes."""

from collections.abc import Callable

import tensorflow as tf

from tf_caps.data.constellations import PointSets
from tf_caps.models.ccae.model import ConstellationAutoencoder
from tf_caps.models.inference import Arrays, joined

# The search for agreement compares every pair with every point, so memory grows with P cubed.
_TRIPLES_PER_BATCH = 200_000


def scene_specs(num_points: int) -> dict[str, tf.TensorSpec]:
    return {
        "points": tf.TensorSpec((None, num_points, 2), name="points"),
        "presence": tf.TensorSpec((None, num_points), name="presence"),
    }


def runner(model: ConstellationAutoencoder, num_points: int) -> Callable[[PointSets], Arrays]:
    """A function, traced once, that gives the model's outputs with a row for each scene."""
    traced = tf.function(model.call, input_signature=[scene_specs(num_points)], autograph=False)
    size = max(_TRIPLES_PER_BATCH // num_points**3, 1)

    def run(scenes: PointSets) -> Arrays:
        starts = range(0, len(scenes.points), size)
        return joined([traced(scenes.subset(slice(at, at + size)).inputs()) for at in starts])

    return run


def infer(model: ConstellationAutoencoder, scenes: PointSets) -> Arrays:
    return runner(model, scenes.points.shape[1])(scenes)
