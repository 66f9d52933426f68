"""Warps a picture by a flow."""

import numpy as np
from scipy import ndimage


def displaced(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """[h,w,c]: each pixel reads `image` from `flow` [h,w,2] rows and columns away."""
    places = np.indices(flow.shape[:2]) + np.moveaxis(flow, 2, 0)
    channels = np.moveaxis(image, 2, 0)
    return np.dstack(
        [ndimage.map_coordinates(each, places, "f", 1, "nearest") for each in channels]
    )
