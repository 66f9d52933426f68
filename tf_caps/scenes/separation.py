"""Gives each found object its own ink, without its neighbours'."""

import functools

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from tf_caps.scenes import blobs
from tf_caps.scenes.artist import Objects

_BLUR = 1.2  # ink this many pixels from a drawing still belongs to it


def apart(ink: np.ndarray, found: Objects) -> np.ndarray:
    """[n,H,W,C]: each view, less the ink that is nearer to another's drawing or far from all."""
    ink, found = _with_room(ink, found)
    own = found.drawings.max(3, keepdims=True)
    near = ndimage.gaussian_filter(own, (0, _BLUR, _BLUR, 0))
    share = near / (found.views(_painted(near, found, ink)) + 0.01)
    return found.views(ink) * np.clip(np.maximum(4 * share - 1.5, 2 * own - 0.4), 0, 1)


def with_whole_blobs(ink: np.ndarray, found: Objects, margin: int) -> np.ndarray:
    """As `apart` in views that are a `margin` wider all round, with every blob that is one's alone.

    So a stroke that a drawing has missed is there when the object is read again.
    """
    wider = [(0, 0), (margin, margin), (margin, margin), (0, 0)]
    near, (ink, found) = np.pad(apart(ink, found), wider), _with_room(ink, found)
    labels, claims = _claims(ink, found)
    found = found._replace(corners=found.corners - margin, drawings=np.pad(found.drawings, wider))
    sole_owner = (claims.T @ (1 + np.arange(found.size))) * (claims.sum(0) == 1) - 1
    alone = sole_owner[found.views(labels)] == np.arange(found.size)[:, None, None]
    return np.where(alone[..., None], found.views(ink), near)


def joined(ink: np.ndarray, found: Objects) -> tuple[Objects, np.ndarray]:
    """One object for each set of those that lie on the same blobs, and each one's set [n].

    It has all their drawings, in a view that lies among theirs.
    """
    roomy, moved = _with_room(ink, found)
    _, claims = _claims(roomy, moved)
    count, sets = connected_components(claims @ claims.T, directed=False)
    wholes = found.rows(np.unique(sets, return_index=True)[1])
    for number in np.flatnonzero(np.bincount(sets, minlength=count) > 1):
        members = found.rows(sets == number)
        wholes.corners[number] = corner = np.rint(members.corners.mean(0))
        shifts = np.pad(members.corners - corner, [(0, 0), (0, 1)])
        placed = map(functools.partial(ndimage.shift, order=0), members.drawings, shifts)
        wholes.drawings[number] = np.max(list(placed), 0)
    return wholes, sets


def covered(ink: np.ndarray, found: Objects) -> np.ndarray:
    """[n]: the share of each drawing that others draw too."""
    ink, found = _with_room(ink, found)
    own = (found.drawings.max(3, keepdims=True) > blobs.INKED).astype("f")
    shared = own * (found.views(_painted(own, found, ink)) > 1)
    return shared.sum((1, 2, 3)) / (own.sum((1, 2, 3)) + 1)


def _claims(ink: np.ndarray, found: Objects) -> tuple[np.ndarray, sparse.csr_array]:
    """The m blobs' numbers [h,w], out to their soft edges, and which each object draws [n,m+1]."""
    labels, boxes = blobs.labelled(ink)
    numbers = found.views(labels) * (found.drawings.max(3) > blobs.INKED)
    pairs = np.unique([np.nonzero(numbers)[0], numbers[numbers > 0]], axis=1)
    claims = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), (found.size, len(boxes) + 1))
    return ndimage.grey_dilation(labels, 3), claims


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
