"""Where on an aligned face each attribute shows, found from the training faces and their labels."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold

from tf_caps.data import Faces
from tf_caps.models.fae_gan.attributes import rivals
from tf_caps.models.fae_gan.effects import label_effects

# A region holds the pixels with at least the first share of the greatest effect that are joined to
# one with the second.
_REACHED, _CORE = 0.4, 0.8


def attribute_regions(faces: Faces, names: Sequence[str]) -> np.ndarray:
    """float32 [C,S,S], from 0 outside to 1 inside. Rivals share the union of theirs."""
    side, opposed = faces.images.image_shape[0], rivals(names)
    slopes = label_effects(faces, opposed, _signs).scores
    sizes = np.linalg.norm((slopes + slopes[:, :, ::-1]) * [1, 1, 1, 1.5], axis=3)
    effects = ndimage.gaussian_filter(sizes, (0, *[side / 64] * 2))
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


def _signs(pixels: np.ndarray) -> np.ndarray:
    edges = np.hypot(*np.gradient(pixels.mean(3), axis=(1, 2)))
    return np.concatenate([pixels, edges[..., None]], 3)
