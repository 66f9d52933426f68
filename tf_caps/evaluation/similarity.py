"""How alike two images are, as scikit-image measures it with its defaults on 8-bit pixels."""

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity


def psnr(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[n] in dB, for images [n,H,W,C] in [0, 1].

    Equal images count as differing by one level in one value, so that a mean stays finite.
    """
    with np.errstate(divide="ignore"):
        each = list(map(peak_signal_noise_ratio, _bytes(first), _bytes(second)))
    return np.minimum(each, 10 * np.log10(255**2 * first[0].size))


def ssim(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[n], for images [n,H,W,C] in [0, 1], over every whole 7 x 7 window."""
    pairs = zip(_bytes(first), _bytes(second), strict=True)
    return np.array([structural_similarity(*pair, channel_axis=2) for pair in pairs])


def _bytes(images: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(images, 0, 1) * 255).astype(np.uint8)
