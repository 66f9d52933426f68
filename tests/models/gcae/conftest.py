import numpy as np
import pytest

import tf_caps
from tf_caps.data import load_images


@pytest.fixture(scope="session")
def shipped():
    return tf_caps.load("gcae-mnist")


@pytest.fixture(scope="session")
def digits():
    """uint8 [100,28,28] with ten of each digit, and their names."""
    held_out = load_images("mnist-5k").test
    rows = np.arange(0, len(held_out), 10)
    pixels = np.rint(255 * held_out.read(rows)[..., 0]).astype("uint8")
    return pixels, held_out.labels[rows].astype(str)
