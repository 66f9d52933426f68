"""A measure that sorts capsules into those whose image turns with the angle and the rest."""

import numpy as np
import tensorflow as tf
from scipy.interpolate import RegularGridInterpolator

from tf_caps.models.transforming_ae.geometry import image_center
from tf_caps.models.transforming_ae.model import TransformingAutoencoder

#: A capsule whose turning share is above this is called rotating.
ROTATING = 0.5

_SPOKES = 48
_SPOKES_PER_ANGLE = 4
_ANGLES = np.arange(-_SPOKES // 2, _SPOKES // 2, _SPOKES_PER_ANGLE) * 360 / _SPOKES
_IMAGES = 8


def sweep(model: TransformingAutoencoder, image: tf.Tensor, angles: np.ndarray) -> np.ndarray:
    """[K,A,H,W,C]: what each capsule draws for one image [H,W,C] at each of A angles."""
    reading, moved = model.read_and_move(tf.repeat(image[None], len(angles), 0), angles)
    return model.capsules.capsule_images(reading.presence, moved).numpy()


def turning_shares(model: TransformingAutoencoder, images: tf.Tensor) -> np.ndarray:
    """[K] from 0, for a capsule image that stands still, to 1, for one that turns rigidly.

    It is S / (S + T). S is the image's variance over the angles, and T its variance once each
    angle is undone. Both are summed over the first few of `images`.
    """
    angles = _ANGLES[np.abs(_ANGLES) <= max(model.config.max_angle, _ANGLES[1] - _ANGLES[0])]
    still, turned = np.sum(
        [variances(sweep(model, image, angles), angles) for image in images[:_IMAGES]], 0
    )
    return still / np.maximum(still + turned, 1e-30)


def variances(swept: np.ndarray, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """S and T, each [K], of images [K,A,H,W,C] within the disc that no turn leaves.

    On a polar grid a turn only renumbers the spokes, so interpolation smooths S and T alike.
    """
    height, width = swept.shape[2:4]
    column, row = image_center((height, width))
    radii = np.linspace(0, min(column, row) - 1e-3, min(height, width) // 2 + 1)[1:]
    spokes = np.arange(_SPOKES)[:, None] * 2 * np.pi / _SPOKES
    places = np.stack([row - radii * np.sin(spokes), column + radii * np.cos(spokes)], -1)
    pixels = np.moveaxis(swept, (2, 3), (0, 1))
    polar = RegularGridInterpolator((np.arange(height), np.arange(width)), pixels)(places)
    steps = np.round(angles * _SPOKES / 360).astype(int)
    undone = np.stack([np.roll(polar[:, :, :, i], -n, 0) for i, n in enumerate(steps)], 3)
    still, turned = (np.einsum("r,srkc->k", radii, each.var(3)) for each in (polar, undone))
    return still, turned
