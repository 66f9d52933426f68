import numpy as np
import pytest
import skimage.data
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from tf_caps.evaluation.similarity import psnr, ssim


def test_both_are_scikit_images():
    clean = np.stack([skimage.data.astronaut()[y : y + 40, 200:232] for y in (60, 120, 400)])
    noise = np.random.default_rng(0).normal(0, [[[[2]]], [[[15]]], [[[60]]]], clean.shape)
    noisy = np.rint(clean + noise).clip(0, 255).astype(np.uint8)
    pairs = list(zip(clean, noisy, strict=True))
    # Ours are given the floats before rounding and clipping, as a model makes them.
    ours = clean / 255, (clean + noise) / 255
    assert psnr(*ours) == pytest.approx([peak_signal_noise_ratio(*pair) for pair in pairs])
    assert ssim(*ours) == pytest.approx([structural_similarity(*p, channel_axis=2) for p in pairs])


def test_equal_images_have_a_finite_score():
    images = np.full((1, 10, 10, 1), 0.5)
    assert psnr(images, images) == pytest.approx([20 * np.log10(255) + 20])
    assert ssim(images, images) == pytest.approx([1])
