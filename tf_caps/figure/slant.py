"""Whether a set's figures may be set upright, or their slant is what tells them apart."""

import numpy as np
from scipy import ndimage

_ALIKE = 0.9  # the cosine of two blurred, upright views
_ANCHORS, _WINDOW = 200, 10  # degrees
_SURELY = 2.8  # standard errors


def slant_tells_apart(upright: np.ndarray, slants: np.ndarray) -> bool:
    """For `upright` views [n,H,W,C] of figures that leaned by `slants` [n], in columns a row.

    Hands lean by any amount, so the slants of one kind have one peak. Those of figures such as
    / and |, which are alike when upright, have several peaks with hardly any figure between them.
    """
    blurred = ndimage.gaussian_filter(upright.max(3), (0, *[upright.shape[1] / 20] * 2))
    points = blurred.reshape(len(blurred), -1)
    points = points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9)
    is_near = np.abs(np.degrees(np.arctan(slants))[:, None] - np.arange(-45, 46)) <= _WINDOW / 2
    counts = (points[:_ANCHORS] @ points.T > _ALIKE).astype("f") @ is_near.astype("f")
    before, after = np.maximum.accumulate(counts, 1), np.maximum.accumulate(counts[:, ::-1], 1)
    peaks = np.minimum(before, after[:, ::-1])
    return bool(np.any((counts < peaks / 4) & (peaks - counts > _SURELY * np.sqrt(peaks + counts))))
