"""Finds from labelled faces where each attribute shows, and whether it is a colour or a shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold
from skimage.morphology import convex_hull_image
from skimage.transform import resize

from tf_caps.data import Faces
from tf_caps.models.fae_gan.attributes import rivals
from tf_caps.models.fae_gan.effects import label_effects

_SIDE = 64  # of the maps of effects
# A shape moves the edges by at least this share of what it does to the colours, and has this share
# of its effect in one place.
_EDGY, _COMPACT = 0.41, 0.78
# Shares of the greatest effect, at which a shape and a colour's region end.
_SHAPE_TO, _TINTED_TO = 0.2, 0.28
_LARGEST_SHAPE, _USUAL_HOLE = 0.24, 0.06  # of the face
# Squared effects, in deviations. A weaker one opens no hole, and a stronger one always does.
_FAINT, _STRONG = 0.09, 0.35
_TURN = 5  # the columns over which a part of the face moves as heads turn
_CHIN = 0.85  # an expression moves the jaw too, but a jaw that is redrawn is smeared
_TOGETHER = 0.4  # the correlation of two labels from which one may follow the other


class Survey(NamedTuple):
    """`is_drawn` [C], and maps [C,S,S] from 0 to 1.

    No pixel changes outside an attribute's `region`. `tone` is how far it moves each one's colour.
    `follows` [C,C] is 1 where the second comes with the first, and -1 where it goes.
    """

    is_drawn: np.ndarray
    regions: np.ndarray
    tone: np.ndarray
    follows: np.ndarray


def survey(faces: Faces, names: Sequence[str], drawn: Sequence[str] | None = None) -> Survey:
    """`drawn` overrules the data on which attributes are shapes."""
    opposed, shape = rivals(names), (len(names), *faces.images.image_shape[:2])
    effects = resize(label_effects(faces, opposed, _signs) ** 2, (len(names), _SIDE, _SIDE))
    tone, edges = (_smooth(np.sqrt(each.mean(3)), 1) for each in np.split(effects, [3], 3))
    energy = tone**2 + (2 * edges) ** 2
    energy = _smooth((energy - np.median(energy, (1, 2), keepdims=True)).clip(0), 2) + 1e-9
    is_drawn = np.array(list(map(_is_shape, energy, tone, edges)))
    if drawn is not None:
        is_drawn = np.isin(names, drawn)
    # Rival colours lie on the same thing, which all of them together show best.
    kin = (opposed + np.eye(len(names))) * ~is_drawn
    tone = _to_one(np.sqrt(np.tensordot(kin, _to_one(tone) ** 2, 1)))
    holes = np.array(list(map(_hole, energy)))
    follows = _followers(faces.labels, holes & is_drawn[:, None, None], energy.sum((1, 2)))
    spread = pd.DataFrame(faces.labels).where(faces.labels >= 0).var().to_numpy()
    for leader, follower in np.argwhere(follows):
        # If both are about as common, they are one expression, and one hole serves them.
        if spread[leader] < 2 * spread[follower]:
            above_chin = (np.arange(_SIDE) < _CHIN * _SIDE)[:, None]
            holes[[leader, follower]] = holes[follower] & above_chin
    inside = np.where(is_drawn[:, None, None], holes, tone > _TINTED_TO)
    inside = ndimage.maximum_filter(inside, (1, 1, _TURN))
    regions = (1.8 * _smooth(inside, 1) - 0.3).clip(0, 1)
    return Survey(is_drawn, resize(regions, shape), resize(tone, shape), follows)


def _signs(pixels: np.ndarray) -> np.ndarray:
    """[n,s,s,7]: colours, and slopes of brightness whatever the contrast around them."""
    step = max(pixels.shape[1] // _SIDE, 1)
    small = sum(pixels[:, n::step, n::step] for n in range(step)) / step
    slopes = np.stack(np.gradient(np.log(np.mean(small, 3) + 0.1), axis=(1, 2)), 3)
    around = ndimage.uniform_filter(np.abs(slopes).sum(3), (0, 9, 9))[..., None] + 0.02
    return np.concatenate([small, np.abs(slopes) / around, slopes / around], 3)


def _is_shape(energy: np.ndarray, tone: np.ndarray, edges: np.ndarray) -> bool:
    place = _place(energy, _SHAPE_TO * energy.max())
    is_edgy = np.linalg.norm(edges[place]) > _EDGY * np.linalg.norm(tone[place])
    is_compact = np.sum(energy[place] ** 2) > _COMPACT * np.sum(energy**2)
    return bool(is_edgy and is_compact and place.mean() < _LARGEST_SHAPE)


def _followers(labels: np.ndarray, holes: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Of two shapes that mostly come together in one place, the fainter follows the other.

    A smile with the lips held shut is rare, and so it is drawn badly.
    """
    together = pd.DataFrame(labels).where(labels >= 0).corr().fillna(0).to_numpy()
    overlap = np.tensordot(holes, holes, ((1, 2), (1, 2)))
    leads = overlap & (strength[:, None] > strength) & (abs(together) > _TOGETHER)
    return np.sign(together) * leads


def _hole(energy: np.ndarray) -> np.ndarray:
    return _place(energy, np.quantile(energy, 1 - _USUAL_HOLE).clip(_FAINT, _STRONG))


def _place(energy: np.ndarray, level: float) -> np.ndarray:
    """Around the peak, with no dents."""
    low = min(level, 0.6 * energy.max())
    return convex_hull_image(apply_hysteresis_threshold(energy, low, 0.9 * energy.max()))


def _smooth(maps: np.ndarray, sigma: float) -> np.ndarray:
    """A face is taken to be symmetric."""
    return ndimage.gaussian_filter((1.0 * maps + maps[:, :, ::-1]) / 2, (0, sigma, sigma))


def _to_one(maps: np.ndarray) -> np.ndarray:
    return (maps + 1e-9) / (maps + 1e-9).max((1, 2), keepdims=True)
