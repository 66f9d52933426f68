"""What each label does to a picture, by a linear regression on all labels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tf_caps.data import Faces

_MOST_FACES, _AT_ONCE = 10_000, 250


class Effects(NamedTuple):
    """The `mean` and `deviation` of some signs, and how far each label moves them [C,...].

    `scores` are those moves in deviations, and `errors` [C] the standard errors of the scores.
    """

    mean: np.ndarray
    deviation: np.ndarray
    scores: np.ndarray
    errors: np.ndarray


def label_effects(
    faces: Faces, opposed: np.ndarray, signs: Callable[[np.ndarray], np.ndarray]
) -> Effects:
    """On the `signs` [n,...] of pixels [n,S,S,3].

    The other labels are held, but for those that are `opposed` [C,C], which go when it comes.
    """
    faces = faces.thinned(_MOST_FACES)
    labels = np.column_stack([np.where(faces.labels < 0, 0.5, faces.labels), np.ones(len(faces))])
    solutions = [
        np.linalg.pinv(labels * np.append(1 - row, 1))[own] for own, row in enumerate(opposed)
    ]
    weights = np.array([*solutions, np.full(len(faces), 1 / len(faces))], "float32")
    sums: np.ndarray = np.zeros(1)
    squares: np.ndarray = np.zeros(1)
    for rows in np.split(np.arange(len(faces)), range(_AT_ONCE, len(faces), _AT_ONCE)):
        own = signs(faces.images.read(rows))
        sums = sums + np.tensordot(weights[:, rows], own, 1)
        squares = squares + np.square(own).sum(0) / len(faces)
    deviation = np.sqrt(np.maximum(squares - sums[-1] ** 2, 1e-4))
    return Effects(sums[-1], deviation, sums[:-1] / deviation, np.linalg.norm(weights[:-1], axis=1))
