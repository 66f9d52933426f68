"""The critic."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_caps.backbones.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN, read_weights
from tf_caps.backbones.resnet import ResNet
from tf_caps.backbones.timm_weights import assign_timm_weights
from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.blocks import Head, rectify
from tf_caps.models.fae_gan.local.config import LocalConfig
from tf_caps.models.fae_gan.photographic.blocks import LEAK, he_convolution, standardized

# The blocks of a ResNet-18 whose maps are read, at a 4th, an 8th and a 16th of the side.
_READ_BLOCKS = (0, 3, 4)


class Opinion(NamedTuple):
    """Maps of how real patches look [B,h,w], their `weights`, and attributes' `logits` [B,C]."""

    scores: Sequence[tf.Tensor]
    weights: Sequence[tf.Tensor]
    logits: tf.Tensor

    def mean(self, function: Any = tf.identity) -> tf.Tensor:
        """[B]: the sum over the scales of the weighted mean of `function(score)`."""
        pairs = zip(self.scores, self.weights, strict=True)
        return tf.add_n([tf.reduce_sum(function(each) * weight, [1, 2]) for each, weight in pairs])


class _LearnedMaps(Composite):
    """Three maps, at a 4th, an 8th and a 16th of the side."""

    def __init__(self, width: int) -> None:
        super().__init__(name="maps")
        self.down = [he_convolution(width * times, 4, 2) for times in (1, 2, 4, 4)]

    def call(self, images: tf.Tensor) -> list[tf.Tensor]:
        maps = [images]
        for convolve in self.down:
            maps.append(rectify(convolve(maps[-1]), LEAK))
        return maps[2:]


class PretrainedMaps(Composite):
    """The same from a frozen ResNet-18, as in Projected GANs (Sauer et al., 2021)."""

    def __init__(self, width: int) -> None:
        super().__init__(name="maps")
        self.resnet = ResNet(18, frozen_stages=4, num_blocks=_READ_BLOCKS[-1] + 1, name="resnet")
        self.resnet.build((None, None, None, 3))
        self.read = [
            he_convolution(width * times, size) for times, size in ((2, 3), (4, 1), (4, 1))
        ]

    def load(self, source: str) -> None:
        assign_timm_weights(self.resnet, read_weights(source))

    def call(self, images: tf.Tensor) -> list[tf.Tensor]:
        blocks = self.resnet.maps(((images + 1) / 2 - IMAGENET_MEAN) / IMAGENET_DEVIATION)
        fine, middle, coarse = (
            rectify(convolve(standardized(blocks[number])), LEAK)
            for convolve, number in zip(self.read, _READ_BLOCKS, strict=True)
        )
        return [fine, middle, tf.concat([coarse, tf.nn.avg_pool2d(middle, 2, 2, "VALID")], 3)]


class LocalCritic(Composite):
    """Has a head for each attribute in each state, which looks at that attribute's region."""

    def __init__(self, config: LocalConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count, width = len(config.label_names), config.critic_width
        self.maps = (PretrainedMaps if config.pretrained else _LearnedMaps)(width)
        start = keras.initializers.RandomNormal(stddev=0.05)
        self.heads = [
            self.add_weight((2 * self.count, width * times + 1), start, name="head")
            for times in (2, 4)
        ]
        self.whole = Head(8 * width, 3 * self.count, name="whole")

    def call(self, images: tf.Tensor) -> list[tf.Tensor]:
        """Two scales of maps, and the outputs [B,3C] that see the whole face."""
        *maps, last = self.maps(images)
        return [*maps, self.whole(last)]

    def opinion(self, seen: list[tf.Tensor], state: tf.Tensor, region: tf.Tensor) -> Opinion:
        """`state` [B,2C] marks one attribute as absent or present, in its `region` [B,S,S,1]."""
        logits, overall = tf.split(seen[-1], [self.count, 2 * self.count], 1)
        scores = [tf.reduce_sum(overall * state, 1)[:, None, None]]
        weights = [tf.ones_like(scores[0])]
        for maps, head in zip(seen[:-1], self.heads, strict=True):
            own = tf.matmul(state, head)[:, None, None]
            scores.append(tf.reduce_sum(maps * own[..., 1:], 3) + own[..., 0])
            cell = region.shape[1] // maps.shape[1]
            covered = tf.nn.avg_pool2d(region, cell, cell, "VALID")[..., 0] + 1e-6
            weights.append(covered / tf.reduce_sum(covered, [1, 2], keepdims=True))
        return Opinion(scores, weights, logits)
