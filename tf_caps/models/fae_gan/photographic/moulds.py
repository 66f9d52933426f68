"""How the mean face with an attribute differs from that without: a warp, and a shading.

This is the prototype transform of Rowland and Perrett (1995), with optical flow for landmarks.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.registration import optical_flow_ilk

from tf_caps.models.fae_gan.effects import Effects
from tf_caps.models.fae_gan.ellipses import ellipse
from tf_caps.photos.flow import displaced

#: A shading multiplies the levels from 0 to 1 after this is added, so that black can brighten.
VEIL = 0.05
_OVAL = (89, 109, 48, 61)
_SMOOTH = 1 / 40  # of the side, which keeps a warp harmless on a turned head
_FAINTEST_MOVE, _FAINTEST_SHADE = 1 / 400, 0.01  # of the side, and in log
_FURTHEST = 1 / 20  # no part of a face moves more; such a flow chases something that appears
_SHADED = 0.8  # of the mean shading, whose folds fit no face exactly
_SURE = 2  # standard errors, under which an effect counts as chance


class Mould(NamedTuple):
    """`maps` [s,s,5] hold the flow, in rows and columns as shares of the side, and the shading.

    `explained` is the share of the difference between the two faces that the flow accounts for.
    """

    maps: np.ndarray
    explained: float


def mould(effects: Effects, label: int, share: float) -> Mould:
    """From `effects` on colours [s,s,3], for a label that so large a `share` of the faces has."""
    mean, deviation, scores = (
        (each + each[:, ::-1]) / 2 for each in (*effects[:2], effects.scores[label])
    )
    side, chance = len(mean), (_SURE * effects.errors[label]) ** 2 / 2
    slopes = deviation * scores * (1 - chance / (_smooth(scores**2, 1) + 1e-9)).clip(0)
    old, new = (np.log((mean + way * slopes).clip(0) + VEIL) for way in (-share, 1 - share))
    oval = _smooth(ellipse(_OVAL, side)[..., None], side / 40)
    before, after = (_detail(each.mean(2, keepdims=True), side / 25) for each in (old, new))

    flow = optical_flow_ilk(after[..., 0], before[..., 0], radius=side // 14, gaussian=True)
    flow = np.moveaxis(flow, 0, 2) * oval
    shading = _SHADED * oval * _smooth(_detail(new - displaced(old, flow), side / 13), side / 100)
    flow = _smooth(flow, _SMOOTH * side)
    flow *= np.abs(flow).max() < _FURTHEST * side
    left, whole = (np.sum(oval * (after - each) ** 2) for each in (displaced(before, flow), before))
    maps = _unless_faint(flow / side, _FAINTEST_MOVE), _unless_faint(shading, _FAINTEST_SHADE)
    return Mould(np.dstack(maps), 1 - left / (whole + 1e-9))


def _unless_faint(maps: np.ndarray, faintest: float) -> np.ndarray:
    """Exactly zero where it would hardly show, so that the photo stays as it is there."""
    return maps * (np.linalg.norm(maps, axis=2, keepdims=True) / faintest - 1).clip(0, 1)


def _detail(maps: np.ndarray, sigma: float) -> np.ndarray:
    return maps - _smooth(maps, sigma)


def _smooth(maps: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(maps, (sigma, sigma, 0))
