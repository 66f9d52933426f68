"""What each label does to a picture, by a linear regression on all labels."""

from collections.abc import Callable

import numpy as np

from tf_caps.data import Faces

_MOST_FACES, _AT_ONCE = 10_000, 250


def label_effects(
    faces: Faces, opposed: np.ndarray, signs: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """[C,...]: by how many deviations each label moves the `signs` [n,...] of pixels [n,S,S,3].

    The other labels are held, but for those that are `opposed` [C,C], which go when it comes.
    """
    faces = faces.subset(np.arange(len(faces))[:: -(-len(faces) // _MOST_FACES)])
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
    return sums[:-1] / np.sqrt(np.maximum(squares - sums[-1] ** 2, 1e-4))
