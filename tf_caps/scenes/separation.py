"""Gives each found object its own ink, without its neighbours'."""

import numpy as np
from scipy import ndimage

from tf_caps.scenes import blobs
from tf_caps.scenes.artist import Objects

_BLUR = 1.2  # ink this many pixels from a drawing still belongs to it


def apart(ink: np.ndarray, found: Objects) -> np.ndarray:
    """[n,H,W,C]: each view, without the ink that lies nearer to another's drawing or far from all."""
    ink, found = _with_room(ink, found)
    own = found.drawings.max(3, keepdims=True)
    near = ndimage.gaussian_filter(own, (0, _BLUR, _BLUR, 0))
    share = near / (found.views(_painted(near, found, ink)) + 0.01)
    return found.views(ink) * np.clip(np.maximum(4 * share - 1.5, 2 * own - 0.4), 0, 1)


def with_whole_blobs(ink: np.ndarray, found: Objects, margin: int) -> np.ndarray:
    """As `apart` in views that are a `margin` wider all round, with every blob that is one's alone.

    So a stroke that a drawing has missed is there when the object is read again.
    """
    ink, found = _with_room(ink, found)
    wider = [(0, 0), (margin, margin), (margin, margin), (0, 0)]
    near = np.pad(apart(ink, found), wider)
    found = found._replace(corners=found.corners - margin, drawings=np.pad(found.drawings, wider))
    numbers = found.views(ndimage.grey_dilation(blobs.labelled(ink)[0], 3))
    drawn = (found.drawings.max(3) > blobs.INKED) & (near.max(3) > blobs.INKED)
    claims = [np.unique(each[mask]) for each, mask in zip(numbers, drawn, strict=True)]
    is_shared = np.bincount(np.concatenate(claims)) > 1
    alone = [np.isin(each, own[~is_shared[own]]) for each, own in zip(numbers, claims, strict=True)]
    return np.where(np.array(alone)[..., None], found.views(ink), near)


def covered(ink: np.ndarray, found: Objects) -> np.ndarray:
    """[n]: the share of each drawing that others draw too."""
    ink, found = _with_room(ink, found)
    own = np.float32(found.drawings.max(3, keepdims=True) > blobs.INKED)
    shared = own * (found.views(_painted(own, found, ink)) > 1)
    return shared.sum((1, 2, 3)) / (own.sum((1, 2, 3)) + 1)


def _painted(maps: np.ndarray, found: Objects, ink: np.ndarray) -> np.ndarray:
    total = np.zeros_like(ink[..., :1])
    for (top, left), each in zip(found.corners, maps, strict=True):
        total[top : top + each.shape[0], left : left + each.shape[1]] += each
    return total


def _with_room(ink: np.ndarray, found: Objects) -> tuple[np.ndarray, Objects]:
    """Views may overhang the ink."""
    room = 2 * max(found.drawings.shape[1:3])
    padded = np.pad(ink, [(room, room), (room, room), (0, 0)])
    return padded, found._replace(corners=found.corners + room)
