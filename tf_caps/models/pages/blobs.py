"""The connected blobs of a strip, from which an alphabet starts."""

import numpy as np
from scipy import ndimage

from tf_caps.documents.sheet import Blobs
from tf_caps.documents.strips import HEIGHT
from tf_caps.models.pages.alphabet import BAND, WIDTH, centred

_INKED, _SPECK = 0.45, 4


def blob_views(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each blob that fits a drawing, with its accents [n,HEIGHT,WIDTH], and its columns [n,2]."""
    blobs = Blobs.of(ink > _INKED)
    labels = _owners(blobs)[blobs.labels]
    labels = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 3))
    padded, ink = (np.pad(each, [(0, 0), (WIDTH, WIDTH)]) for each in (labels, ink))
    views, spans = [], []
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box and box[1].stop - box[1].start <= WIDTH - 4 and blobs.area[number] > _SPECK:
            start = (box[1].start + box[1].stop) // 2 + WIDTH // 2
            columns = np.s_[:, start : start + WIDTH]
            views.append(ink[columns] * (padded[columns] == number))
            spans.append((box[1].start, box[1].stop))
    return centred(np.array(views, "f").reshape(-1, HEIGHT, WIDTH)), np.reshape(spans, (-1, 2))


def _owners(blobs: Blobs) -> np.ndarray:
    """A blob goes with a larger one that stands above or below most of it."""
    numbers, right = np.arange(len(blobs.x)), blobs.left + blobs.width
    in_band = np.bincount(blobs.labels[BAND].ravel(), minlength=len(numbers)) > 0
    overlap = np.minimum.outer(right, right) - np.maximum.outer(blobs.left, blobs.left)
    sizes = blobs.area + 1e-3 * numbers
    may_own = (sizes[:, None] < sizes) & (overlap > blobs.width[:, None] / 2)
    may_own &= in_band | ~in_band[:, None]
    best = np.where(may_own, overlap + 1e-3 * blobs.area, -1).argmax(1)
    owners = np.where(may_own.any(1), best, numbers)
    return owners[owners]
