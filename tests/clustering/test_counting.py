import numpy as np
import pytest

from tf_caps.clustering import counting
from tf_caps.clustering.descriptors import descriptors
from tf_caps.data import load_images
from tf_caps.errors import UsageError


def test_four_kinds_of_digit_are_counted():
    digits = load_images("mnist-5k").train
    points = descriptors(digits.subset(np.flatnonzero(np.isin(digits.labels, [0, 2, 6, 7]))[::2]))
    assert np.argmax(counting.evidence(points)) + counting.FEWEST == 4


def test_too_few_points_are_refused():
    with pytest.raises(UsageError, match="as a number"):
        counting.evidence(np.eye(8))
