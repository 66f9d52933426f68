"""How alike two images are, as scikit-image measures it with its defaults on 8-bit pixels."""

import numpy as np
from scipy import ndimage

_WINDOW = 7
_PEAK = 255


def psnr(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[n] in dB, for images [n,H,W,C] in [0, 1].

    Equal images count as differing by one level in one value, so that a mean stays finite.
    """
    squares = np.square(_levels(first) - _levels(second)).reshape(len(first), -1)
    return 10 * np.log10(_PEAK**2 * squares.shape[1] / np.maximum(squares.sum(1), 1))


def ssim(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[n], for images [n,H,W,C] in [0, 1], over every whole 7 x 7 window."""
    x, y = _levels(first), _levels(second)
    mean_x, mean_y = _window_means(x), _window_means(y)
    squares, product = mean_x**2 + mean_y**2, mean_x * mean_y
    unbiased = _WINDOW**2 / (_WINDOW**2 - 1)
    variances = unbiased * (_window_means(x * x + y * y) - squares)
    covariance = unbiased * (_window_means(x * y) - product)
    c1, c2 = (0.01 * _PEAK) ** 2, (0.03 * _PEAK) ** 2
    each = (2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))
    return each.mean(axis=(1, 2, 3))


def _levels(images: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(images, 0, 1) * _PEAK).astype(np.float64)


def _window_means(images: np.ndarray) -> np.ndarray:
    edge = _WINDOW // 2
    return ndimage.uniform_filter(images, _WINDOW, axes=(1, 2))[:, edge:-edge, edge:-edge]
