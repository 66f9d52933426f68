"""Finds roughly, in each face, the things whose colours are retouched."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.backbones import dinov2
from tf_caps.backbones.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN, read_weights
from tf_caps.data import Split
from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.masks import spread
from tf_caps.models.fae_gan.photographic.probes import probes
from tf_caps.models.inference import collect

GRID = 16
_DEPTH = 9  # earlier blocks take a dark wall for hair, and later ones blur its edge


class Finder(Composite):
    """Faces [B,S,S,3] in [-1, 1] to scores [B,GRID,GRID,C]: over 0.5 on each attribute's thing.

    Without a pretrained network, the thing is what has the colours of its usual place.
    """

    def __init__(self, config: PhotographicConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        count, self.source = len(config.label_names), config.pretrained and config.backbone_weights
        self.offsets = self.add_weight((GRID, GRID, count), "zeros", name="offsets")
        if self.source:
            self.network = dinov2.DinoV2(GRID * dinov2.PATCH, _DEPTH, name="network")
            self.slopes = self.add_weight((dinov2.WIDTH, count), "zeros", name="slopes")

    def call(self, images: tf.Tensor) -> tf.Tensor:
        if not self.source:
            # Averaged over a cell, thin hair would have a colour that nothing else shares.
            return spread(tf.image.resize(images, (GRID, GRID), "nearest"), self.offsets)
        scores = tf.matmul(tf.reshape(self._tokens(images), [-1, dinov2.WIDTH]), self.slopes)
        return tf.reshape(scores, [-1, *self.offsets.shape]) + self.offsets

    def study(self, images: Split, tone: np.ndarray, suits: np.ndarray) -> np.ndarray:
        """Learns the attributes that it `suits` [C] from their `tone` [C,S,S]; scores `images`."""
        usual = _on_grid(np.moveaxis(tone, 0, 2)).numpy() * suits
        if not self.source:
            self.offsets.assign(usual)
            return collect(lambda x: {"scores": self(2 * x - 1)}, images)["scores"]
        self.network.assign(read_weights(self.source, "backbone_weights"))
        seen = collect(lambda x: {"of": self._tokens(2 * x - 1), "at": _on_grid(x)}, images)
        tokens, colours = seen["of"], seen["at"].reshape(len(images), -1, 3)
        lines = np.zeros((dinov2.WIDTH + 1, len(suits)), "float32")
        lines[:, suits] = probes(tokens, colours, usual.reshape(GRID**2, -1)[:, suits])
        self.slopes.assign(lines[:-1])
        self.offsets.assign(np.broadcast_to(lines[-1], usual.shape))
        return (tokens @ lines[:-1] + lines[-1]).reshape(-1, *usual.shape)

    def _tokens(self, images: tf.Tensor) -> tf.Tensor:
        large = tf.image.resize(images, [GRID * dinov2.PATCH] * 2)
        tokens = self.network.tokens(((large + 1) / 2 - IMAGENET_MEAN) / IMAGENET_DEVIATION)
        return dinov2.standardized(tokens[-1][:, 1:])


def _on_grid(maps: tf.Tensor) -> tf.Tensor:
    return tf.image.resize(maps, (GRID, GRID), "area")
