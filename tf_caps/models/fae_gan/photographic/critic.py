"""The critic, which looks through frozen features, as in Projected GANs (Sauer et al., 2021)."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.blocks import Head
from tf_caps.models.fae_gan.photographic.blocks import he_convolution, leaky, standardized
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig


class Opinion(NamedTuple):
    """How real patches look [B,P], their `weights`, and the `logits` [B,C] of the attributes."""

    scores: tf.Tensor
    weights: tf.Tensor
    logits: tf.Tensor

    def loss(self, is_real: bool) -> tf.Tensor:
        """[B]"""
        each = tf.nn.softplus(-self.scores if is_real else self.scores)
        return tf.reduce_sum(each * self.weights, 1)


class Critic(Composite):
    """Has a head for each attribute in each state, which looks at that attribute's region."""

    def __init__(self, config: PhotographicConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count, width = len(config.label_names), config.critic_width
        self.read = [he_convolution(width, 3), he_convolution(2 * width, 1)]
        self.down = [he_convolution(2 * width, 3, 2), he_convolution(2 * width, 3, 2)]
        start = keras.initializers.RandomNormal(stddev=0.03)
        self.heads = [
            self.add_weight((2 * self.count, width * times + 1), start, name="head")
            for times in (1, 2)
        ]
        self.whole = Head(4 * width, 3 * self.count, name="whole")

    def call(self, features: list[tf.Tensor]) -> list[tf.Tensor]:
        """Two scales of maps, and the outputs [B,3C] that see the whole picture."""
        fine = leaky(standardized(self.read[0](features[0])))
        coarse = leaky(standardized(self.read[1](features[1]) + self.down[0](fine)))
        return [fine, coarse, self.whole(leaky(standardized(self.down[1](coarse))))]

    def opinion(self, seen: list[tf.Tensor], state: tf.Tensor, region: tf.Tensor) -> Opinion:
        """`state` [B,2C] marks one attribute as absent or present, in its `region` [B,h,w,1]."""
        logits, overall = tf.split(seen[-1], [self.count, 2 * self.count], 1)
        scores = [tf.reduce_sum(overall * state, 1, keepdims=True)]
        weights = [tf.ones_like(scores[0])]
        for maps, head in zip(seen[:-1], self.heads, strict=True):
            own, cell = tf.matmul(state, head)[:, None, None], region.shape[1] // maps.shape[1]
            flat = [-1, maps.shape[1] * maps.shape[2]]
            scores.append(tf.reshape(tf.reduce_sum(maps * own[..., 1:], 3) + own[..., 0], flat))
            covered = tf.reshape(tf.nn.avg_pool2d(region, cell, cell, "VALID"), flat) + 1e-6
            weights.append(covered / tf.reduce_sum(covered, 1, keepdims=True))
        is_known = tf.reduce_sum(state, 1, keepdims=True)
        return Opinion(tf.concat(scores, 1), tf.concat(weights, 1) * is_known / 3, logits)
