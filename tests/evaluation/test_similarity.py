import numpy as np
import pytest

from tf_caps.evaluation.similarity import psnr, ssim


def test_both_have_their_released_values():
    """These came from formulas written out in NumPy. Pixels are floats, as a model makes them."""
    random = np.random.RandomState(0)
    clean = random.rand(3, 12, 10, 3)
    noisy = clean + random.normal(0, [[[[0.01]]], [[[0.06]]], [[[0.3]]]], clean.shape)
    assert psnr(clean, noisy) == pytest.approx([40.44688948, 24.83880293, 12.44146301])
    assert ssim(clean, noisy) == pytest.approx([0.99944575, 0.97847760, 0.69560703])


def test_equal_images_have_a_finite_score():
    images = np.full((1, 10, 10, 1), 0.5)
    assert psnr(images, images) == pytest.approx([20 * np.log10(255) + 20])
    assert ssim(images, images) == pytest.approx([1])
