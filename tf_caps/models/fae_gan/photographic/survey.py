"""Finds from labelled faces where each attribute shows, and in which way to change it."""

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
from tf_caps.models.fae_gan.effects import Effects, label_effects
from tf_caps.models.fae_gan.ellipses import ellipse
from tf_caps.models.fae_gan.photographic.moulds import mould

_SIDE = 64  # of the maps of effects
# A shape moves the edges by at least this share of what it does to the colours, and has this share
# of its effect in one place.
_EDGY, _COMPACT = 0.41, 0.78
# Shares of the greatest effect, at which a shape and a colour's region end.
_SHAPE_TO, _TINTED_TO = 0.2, 0.28
_LARGEST_SHAPE, _USUAL_HOLE = 0.24, 0.06  # of the face
# Squared effects, in deviations. A weaker one opens no hole, and a stronger one always does.
_FAINT, _STRONG = 0.09, 0.35
_MOVING = 0.5  # of a shape's effect that a warp must explain; it cannot explain glasses
_ALONE = 1.8  # a mould that has no drawing to help it must exaggerate to be seen
_TURN = 5  # the columns over which a part of the face moves as heads turn
_CHIN = 0.85  # an expression moves the jaw too, but a jaw that is redrawn is smeared
_TOGETHER = 0.4  # the correlation of two labels from which one may follow the other
_EYES, _NOSE, _LIPS = ((69, 92, 11, 6), (109, 92, 11, 6)), (89, 114, 15, 8), (89, 136, 19, 7)


class Survey(NamedTuple):
    """`is_drawn` and `is_retouched` [C], and maps of the face for each attribute.

    Attributes:
        regions: [2,C,S,S] from 0 to 1, in which it is drawn or retouched as absent and as present.
        tone: [C,S,S] from 0 to 1, how far it moves each pixel's colour.
        moulds: [C,S,S,5], the flow in pixels and the shading that come with it.
        follows: [C,C], 1 where the second comes with the first, and -1 where it goes.
    """

    is_drawn: np.ndarray
    is_retouched: np.ndarray
    regions: np.ndarray
    tone: np.ndarray
    moulds: np.ndarray
    follows: np.ndarray


def survey(faces: Faces, names: Sequence[str], drawn: Sequence[str] | None = None) -> Survey:
    """`drawn` overrules the data on which attributes are shapes."""
    opposed, shape = rivals(names), (len(names), *faces.images.image_shape[:2])
    known = pd.DataFrame(faces.labels).where(faces.labels >= 0)
    effects, shares = label_effects(faces, opposed, _signs), known.mean().fillna(0).to_numpy()
    squares = resize(effects.scores**2, (len(names), _SIDE, _SIDE))
    tone, edges = (_smooth(np.sqrt(each.mean(3)), 1) for each in np.split(squares, [3], 3))
    energy = tone**2 + (2 * edges) ** 2
    energy = _smooth((energy - np.median(energy, (1, 2), keepdims=True)).clip(0), 2) + 1e-9
    is_edgy, is_compact = np.transpose(list(map(_character, energy, tone, edges)))
    is_drawn = is_edgy & is_compact if drawn is None else np.isin(names, drawn)
    is_retouched = ~is_drawn & (is_compact | ~is_edgy | opposed.any(1))

    colours = Effects._make([*(each[..., :3] for each in effects[:3]), effects.errors])
    found = [mould(colours, *each) for each in enumerate(shares)]
    maps, explained = map(np.array, zip(*found, strict=True))
    is_moulded = np.where(is_drawn, explained > _MOVING, ~is_retouched)
    gains = is_moulded * np.where(is_drawn, 1, _ALONE)
    moulds = maps * gains[:, None, None, None] * [shape[1], shape[1], 1, 1, 1]

    # Rival colours lie on the same thing, which all of them together show best.
    kin = (opposed + np.eye(len(names))) * is_retouched
    tone = _to_one(np.sqrt(np.tensordot(kin, _to_one(tone) ** 2, 1)))
    holes = np.array(list(map(_hole, energy))) & is_drawn[:, None, None]
    spared = np.stack(list(map(_spared, energy, shares, is_moulded)), 1) * is_drawn[:, None, None]
    follows = _followers(known, holes, energy.sum((1, 2)))
    spread = shares * (1 - shares)
    for leader, follower in np.argwhere(follows):
        # If both are about as common, they are one expression, and one hole serves them.
        if spread[leader] < 2 * spread[follower]:
            above_chin = (np.arange(_SIDE) < _CHIN * _SIDE)[:, None]
            holes[[leader, follower]] = holes[follower] & above_chin
    inside = np.where(is_retouched[:, None, None], tone > _TINTED_TO, holes)
    inside = ndimage.maximum_filter(inside, (1, 1, _TURN))
    regions = resize((1.8 * _smooth(inside, 1) - 0.3).clip(0, 1), shape)
    regions = regions * (1 - resize(spared, (2, *shape)))
    return Survey(
        is_drawn, is_retouched, regions, resize(tone, shape), resize(moulds, shape), follows
    )


def _spared(energy: np.ndarray, share: float, moves: bool) -> np.ndarray:
    """[2,s,s]: the person's own eyes, nose and lips stay, unless the attribute lies in them.

    The rarer state may hide the eyes, as sunglasses do, so they are drawn anew for the other.
    Lips are drawn anew for whatever `moves` the face.
    """
    left, right, nose, lips = (ellipse(each, _SIDE) for each in (*_EYES, _NOSE, _LIPS))
    eyes, nose, lips = (x * (1 - x.flat[energy.argmax()]) for x in (left + right, nose, lips))
    by_state = [eyes * is_rarer + nose + lips * ~moves for is_rarer in (share > 0.5, share <= 0.5)]
    return (1.6 * _smooth(np.array(by_state), 0.6) - 0.2).clip(0, 1)


def _signs(pixels: np.ndarray) -> np.ndarray:
    """[n,s,s,7]: colours, and slopes of brightness whatever the contrast around them."""
    step = max(pixels.shape[1] // _SIDE, 1)
    small = sum(pixels[:, n::step, n::step] for n in range(step)) / step
    slopes = np.stack(np.gradient(np.log(np.mean(small, 3) + 0.1), axis=(1, 2)), 3)
    around = ndimage.uniform_filter(np.abs(slopes).sum(3), (0, 9, 9))[..., None] + 0.02
    return np.concatenate([small, np.abs(slopes) / around, slopes / around], 3)


def _character(energy: np.ndarray, tone: np.ndarray, edges: np.ndarray) -> tuple[bool, bool]:
    """Whether an attribute moves edges, and whether it lies in one small place."""
    place = _place(energy, _SHAPE_TO * energy.max())
    is_edgy = np.linalg.norm(edges[place]) > _EDGY * np.linalg.norm(tone[place])
    is_compact = np.sum(energy[place] ** 2) > _COMPACT * np.sum(energy**2)
    return bool(is_edgy), bool(is_compact and place.mean() < _LARGEST_SHAPE)


def _followers(known: pd.DataFrame, holes: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Of two shapes that mostly come together in one place, the fainter follows the other.

    A smile with the lips held shut is rare, and so it is drawn badly.
    """
    together = known.corr().fillna(0).to_numpy()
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
