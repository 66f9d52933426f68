"""Where on an aligned face each attribute shows, found from the training faces and their labels."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold

from tf_caps.data import Faces
from tf_caps.models.fae_gan.attributes import rivals

_MOST_FACES, _AT_ONCE = 10_000, 250
# A region holds the pixels with at least the first share of the greatest effect that are joined to
# one with the second.
_REACHED, _CORE = 0.4, 0.8


def attribute_regions(faces: Faces, names: Sequence[str]) -> np.ndarray:
    """float32 [C,S,S], from 0 outside to 1 inside. Rivals share the union of theirs."""
    side, opposed = faces.images.image_shape[0], rivals(names)
    effects = _effects(
        faces.subset(np.arange(len(faces))[:: -(-len(faces) // _MOST_FACES)]), opposed
    )
    places = np.linspace(-1, 1, side)
    # The corners are backdrop.
    effects *= np.clip((1.2 - np.hypot(places, places[:, None])) / 0.3, 0, 1)
    effects = (effects + 1e-9) / (effects + 1e-9).max((1, 2), keepdims=True)
    inside = [
        ndimage.binary_fill_holes(apply_hysteresis_threshold(each, _REACHED, _CORE))
        for each in effects
    ]
    shared = np.tensordot(opposed + np.eye(len(names)), inside, 1) > 0
    grown = ndimage.maximum_filter(shared.astype("float32"), (1, *[2 * (side // 64) + 1] * 2))
    return np.clip((ndimage.gaussian_filter(grown, (0, *[side / 53] * 2)) - 0.1) / 0.7, 0, 1)


def _effects(faces: Faces, opposed: np.ndarray) -> np.ndarray:
    """[C,S,S]: how far each attribute moves a pixel's colour and edges, with the others held."""
    labels = np.column_stack([np.where(faces.labels < 0, 0.5, faces.labels), np.ones(len(faces))])
    # A rival cannot be held, since it goes when the attribute comes.
    solutions = [
        np.linalg.pinv(labels * np.append(1 - row, 1))[own] for own, row in enumerate(opposed)
    ]
    weights = np.array([*solutions, np.full(len(faces), 1 / len(faces))], "float32")
    sums: np.ndarray = np.zeros(1)
    squares: np.ndarray = np.zeros(1)
    for start in range(0, len(faces), _AT_ONCE):
        rows = np.arange(len(faces))[start : start + _AT_ONCE]
        pixels = faces.images.read(rows)
        edges = np.hypot(*np.gradient(pixels.mean(3), axis=(1, 2)))
        signs = np.concatenate([pixels, edges[..., None]], 3)
        sums = sums + np.tensordot(weights[:, rows], signs, 1)
        squares = squares + np.square(signs).sum(0) / len(faces)
    slopes = sums[:-1] / np.sqrt(np.maximum(squares - sums[-1] ** 2, 1e-4)) * [1, 1, 1, 1.5]
    sizes = np.linalg.norm(slopes + slopes[:, :, ::-1], axis=3)
    return ndimage.gaussian_filter(sizes, (0, *[sizes.shape[1] / 64] * 2))
