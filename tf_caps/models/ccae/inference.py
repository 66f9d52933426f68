"""Runs a model over any number of sets."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_caps.data.constellations import PointSets
from tf_caps.models.inference import Arrays, joined

# The search for agreement compares every pair with every point, so memory grows with P cubed.
_TRIPLES_PER_BATCH = 200_000


def set_specs(num_points: int) -> dict[str, tf.TensorSpec]:
    return {
        "points": tf.TensorSpec((None, num_points, 2), name="points"),
        "presence": tf.TensorSpec((None, num_points), name="presence"),
    }


def runner(model: keras.Model, num_points: int) -> Callable[[PointSets], Arrays]:
    """A function, traced once, that gives the model's outputs with a row for each set."""
    traced = tf.function(model.call, input_signature=[set_specs(num_points)], autograph=False)
    size = max(_TRIPLES_PER_BATCH // num_points**3, 1)

    def run(sets: PointSets) -> Arrays:
        starts = range(0, len(sets.points), size)
        return joined([traced(sets.subset(slice(at, at + size)).inputs()) for at in starts])

    return run


def infer(model: keras.Model, sets: PointSets) -> Arrays:
    return runner(model, sets.points.shape[1])(sets)
