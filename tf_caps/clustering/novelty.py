"""Novelty: how odd an input is, in units of what 99 in 100 training inputs stay below.

Each model has its own sign of oddness, such as a bad drawing or `remoteness`. It stores the `usual`
level of that sign after training, and divides by it.
"""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

#: The share of novel inputs from which a user is told that they are unlike the training's.
MANY = 0.2

_FAMILIAR_SHARE = 0.99
_LEAST = 1e-3  # if the training's inputs are all the same


def usual(oddness: ArrayLike) -> float:
    """The level of the training's `oddness` [n] that is a novelty of 1."""
    return max(float(np.quantile(np.asarray(oddness), _FAMILIAR_SHARE)), _LEAST)


def remoteness(directions: Any, exemplars: Any, ranks: range = range(1)) -> tf.Tensor:
    """[B]: the mean cosine distance of `directions` [B,F] from some of `exemplars` [E,F].

    Both have length 1. `ranks` says which exemplars count, from the nearest, which is 0.
    """
    cosines = tf.matmul(directions, exemplars, transpose_b=True)
    return 1 - tf.reduce_mean(tf.math.top_k(cosines, ranks.stop).values[:, ranks.start :], 1)
