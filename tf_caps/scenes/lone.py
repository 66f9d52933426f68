"""Finds the blobs that may each be one object, for which no search is needed."""

import numpy as np
from scipy import ndimage

from tf_caps.scenes import blobs
from tf_caps.scenes.artist import Artist, Objects

# In views: the least height of such a blob, and the gap within which ink may be a piece of it.
_SHORTEST, _GAP = 0.45, 1 / 7


def lone_blobs(artist: Artist, ink: np.ndarray) -> Objects:
    """Those blobs of `ink` [h,w,C] that suit a view and have no other near. Each draws itself."""
    view = np.array(artist.typical.shape[1:3])
    ink = np.pad(ink, [*np.column_stack([view, view]), (0, 0)])
    labels, _ = ndimage.label(ink.max(2) > blobs.INKED, np.ones((3, 3)))
    gap, corners, numbers = round(_GAP * view[0]), [], []
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        start, stop = np.transpose([(span.start, span.stop) for span in box])
        if _SHORTEST * view[0] <= stop[0] - start[0] and np.all(stop - start <= view):
            around = labels[tuple(map(slice, start - gap, stop + gap))]
            if np.all((around == 0) | (around == number)):
                corners.append((start + stop - view) // 2)
                numbers.append(number)
    found = artist.blank(len(numbers))._replace(corners=np.array(corners, int).reshape(-1, 2))
    is_own = found.views(labels) == np.reshape(numbers, (-1, 1, 1))
    drawings = found.views(ink) * is_own[..., None]
    return found._replace(corners=found.corners - view, drawings=drawings)


def without(ink: np.ndarray, found: Objects) -> np.ndarray:
    """`ink` [h,w,C] less the blobs that were `found`, with their soft edges."""
    row, y, x = np.nonzero(found.drawings.max(3))
    taken = np.zeros(ink.shape[:2], bool)
    taken[y + found.corners[row, 0], x + found.corners[row, 1]] = True
    return ink * ~ndimage.maximum_filter(taken, 5)[..., None]
