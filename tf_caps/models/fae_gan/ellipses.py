"""Places on a face that is aligned as CelebA's are."""

import numpy as np

from tf_caps.photos.alignment import CELEBA_SIDE

#: The centre and the two half axes, in the pixels of CelebA's crop. x comes first.
Ellipse = tuple[float, float, float, float]


def ellipse(place: Ellipse, side: int) -> np.ndarray:
    """float32 [S,S]: 1 inside, and 0 outside."""
    x, y, across, down = place
    places = (np.arange(side) + 0.5) * CELEBA_SIDE / side
    return (np.hypot((places - x) / across, (places[:, None] - y) / down) <= 1).astype("float32")
