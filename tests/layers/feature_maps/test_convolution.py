import keras
import numpy as np
import pytest

from tf_caps.layers.feature_maps.convolution import Convolution, Doubling


def assert_same_as(stock, ours, grid):
    random = np.random.default_rng(0)
    maps = random.normal(size=(2, *grid, 3)).astype(np.float32)
    stock.build(maps.shape)
    ours.build(maps.shape)
    weights = [random.normal(size=weight.shape) for weight in stock.weights]
    stock.set_weights(weights)
    ours.set_weights(weights)
    np.testing.assert_allclose(ours(maps), stock(maps), atol=1e-5)


@pytest.mark.parametrize("grid", [(1, 1), (2, 2), (3, 2), (1, 6), (5, 5)])
@pytest.mark.parametrize(("size", "stride"), [(3, 1), (4, 2), (7, 1)])
def test_convolution_is_that_of_keras(grid, size, stride):
    assert_same_as(keras.layers.Conv2D(4, size, stride, "same"), Convolution(4, size, stride), grid)


@pytest.mark.parametrize("grid", [(1, 1), (1, 2), (2, 2)])
def test_doubling_is_that_of_keras(grid):
    assert_same_as(keras.layers.Conv2DTranspose(4, 4, 2, "same"), Doubling(4), grid)
