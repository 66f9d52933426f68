"""A frozen backbone's features of a whole split, held as the split's images are."""

import numpy as np
from tqdm import tqdm

from tf_caps.backbones.store import FeatureStore
from tf_caps.data import Split
from tf_caps.data.pixel_file import PixelFile

_AT_ONCE = 32


def described(store: FeatureStore, images: Split) -> Split:
    """A split whose "images" [rows,width,1] are the features of `images`."""
    features, rows = PixelFile((*store.feature_shape, 1), np.float16), np.arange(len(images))
    with tqdm(
        desc="Computing features", total=len(rows), disable=None, leave=False, delay=1
    ) as bar:
        for start in range(0, len(rows), _AT_ONCE):
            pixels = np.rint(255 * images.read(rows[start : start + _AT_ONCE])).astype("uint8")
            features.append(store.features(pixels))
            bar.update(len(pixels))
    return Split(features, rows, images.names, images.labels)
