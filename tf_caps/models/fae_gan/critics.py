"""The networks that generators are trained against."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.convolution import Convolution
from tf_caps.models.fae_gan.blocks import Block, Head, Pyramid, with_code
from tf_caps.models.fae_gan.config import STAGES, EditorConfig


class Verdict(NamedTuple):
    """How real images look, `score` [B], and the `logits` [B,C] of their attributes."""

    score: tf.Tensor
    logits: tf.Tensor


class Critic(Composite):
    """One trunk under a Wasserstein critic and a classifier. StarGAN's scores patches."""

    def __init__(self, config: EditorConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        size, count = config.image_size, len(config.label_names)
        if config.method == "stargan":
            widths = config.widths(config.critic_width, min(STAGES + 1, size.bit_length() - 2))
            self.trunk = Pyramid(size, widths, "none", leak=0.01, name="trunk")
            self.score = Convolution(1, 3, use_bias=False, name="score")
            self.classify = Head(0, count, name="classify")
        else:
            widths = config.widths(config.critic_width)
            self.trunk = Pyramid(size, widths, config.critic_norm, name="trunk")
            self.score = Head(widths[-1], 1, name="score")
            self.classify = Head(widths[-1], count, name="classify")

    def call(self, images: tf.Tensor) -> Verdict:
        maps = self.trunk(images)[-1]
        scores = self.score(maps)
        return Verdict(tf.reduce_mean(scores, range(1, scores.shape.rank)), self.classify(maps))


class ConditionalDiscriminator(Composite):
    """IcGAN's: the logit [B,1] that images are real and have the attributes of a code [B,C]."""

    def __init__(self, config: EditorConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        first, *others = config.widths(config.critic_width)
        self.first = Block(first, "none", leak=0.2, name="first")
        self.trunk = Pyramid(config.image_size // 2, others, "batch", name="trunk")
        self.head = Head(0, 1, name="head")

    def call(self, images: tf.Tensor, code: tf.Tensor, training: bool = False) -> tf.Tensor:
        maps = with_code([self.first(images)], code)
        return self.head(self.trunk(maps, training=training)[-1])


class LatentClassifier(Composite):
    """Fader Networks': the logits [B,C] of the attributes, from an encoder's last map."""

    def __init__(self, config: EditorConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.drop = keras.layers.Dropout(0.3, name="drop")
        self.head = Head(4 * config.widths(config.width)[-1], len(config.label_names), name="head")

    def call(self, maps: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.head(self.drop(maps, training=training))
