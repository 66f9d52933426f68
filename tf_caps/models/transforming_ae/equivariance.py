"""Whether a capsule's pose follows its input: the test of the 2011 paper."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tf_caps.models.transforming_ae.model import TransformingAutoencoder

_SHIFTS = ({"dx": 3}, {"dx": -3}, {"dy": 3}, {"dy": -3})
_TURNS = ({"angle": 20}, {"angle": -20})


@dataclass(frozen=True)
class Equivariance:
    """The points of K capsules for B images under P probes, each a small motion of the input.

    Attributes:
        before: [B,K,2], read from the images.
        expected: [P,B,K,2], those points moved by the probe.
        after: [P,B,K,2], read from the moved images.
        weights: [P,B,K], the product of the presences in the two images.
    """

    probes: tuple[dict[str, int], ...]
    before: np.ndarray
    expected: np.ndarray
    after: np.ndarray
    weights: np.ndarray

    @property
    def slopes(self) -> np.ndarray:
        """[K] weighted least-squares slopes of `after` on `expected`, over both axes.

        Each probe and axis has its own intercept, so that the offset plays no part.
        """
        weights = self.weights[..., None]
        total = np.maximum(weights.sum(1, keepdims=True), 1e-30)
        expected, after = (
            points - (weights * points).sum(1, keepdims=True) / total
            for points in (self.expected, self.after)
        )
        return self._fit(expected, after)

    @property
    def gains(self) -> np.ndarray:
        """[K] how far the points move, over how far they should.

        A pose that ignores the motion altogether has a slope of 1 too, but a gain of 0.
        """
        return self._fit(self.expected - self.before, self.after - self.before)

    def _fit(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        products, squares = (np.einsum("pbk,pbki->k", self.weights, x * z) for z in (y, x))
        return products / np.maximum(squares, 1e-30)


def measure_equivariance(model: TransformingAutoencoder, images: tf.Tensor) -> Equivariance:
    variant = model.variant
    probes = _TURNS if variant.has_centers else _SHIFTS
    expected, after, weights = [], [], []
    for probe in probes:
        transforms = variant.repeated(len(images), **probe)
        first = model.encode(images, transforms)
        second = model.encode(variant.apply(images, transforms), transforms)
        expected.append(variant.points(first["moved_poses"].numpy()))
        after.append(variant.points(second["poses"].numpy()))
        weights.append(first["presence"] * second["presence"])
    before = variant.points(first["poses"].numpy())
    return Equivariance(probes, before, np.array(expected), np.array(after), np.array(weights))
