"""Fader Networks (Lample et al., 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.blocks import Head
from tf_caps.models.fae_gan.game import Round
from tf_caps.models.fae_gan.losses import cross_entropy
from tf_caps.models.fae_gan.redrawing.base import RedrawingConfig, RedrawingGame
from tf_caps.models.fae_gan.redrawing.networks import Generator
from tf_caps.models.settings import Count, NonNegative

_RAMP_SHARE = 0.5


@dataclass(frozen=True, kw_only=True)
class FaderConfig(RedrawingConfig):
    """The settings of Fader Networks."""

    method: str = "fader"
    decoder_width: Count = 128
    fader_weight: NonNegative = 1e-4


class FaderGame(RedrawingGame[FaderConfig]):
    """An autoencoder hides the attributes from a classifier of its code, so it is told them."""

    title = "Fader Networks"

    def __init__(self, config: FaderConfig) -> None:
        super().__init__(config)
        self.generator = Generator(config, config.decoder_width, coded=4)
        self.critic = LatentClassifier(config, name="critic")

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        summed = self.config.fader_weight * len(self.config.label_names)
        return {
            "generator": {"reconstruction": 1, "adversarial": summed},
            "critic": {"critic_classification": 1},
        }

    def play(self, turn: Round) -> Terms:
        features = self.generator.encode(turn.images, turn.training)
        code = self.code(turn.source, turn.source)
        decoded = self.generator.decode(features, code, turn.training)
        logits = self.critic(features[-1], training=turn.training)
        ramp = tf.minimum(turn.progress / _RAMP_SHARE, 1.0)
        return {
            "reconstruction": tf.reduce_mean(tf.square(decoded.images - turn.images)),
            "adversarial": ramp * cross_entropy(logits, 1 - turn.source),
            "critic_classification": cross_entropy(logits, turn.source),
        }


class LatentClassifier(Composite):
    """The logits [B,C] of the attributes, from an encoder's last map."""

    def __init__(self, config: FaderConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.drop = keras.layers.Dropout(0.3, name="drop")
        self.head = Head(4 * config.widths(config.width)[-1], len(config.label_names), name="head")

    def call(self, maps: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.head(self.drop(maps, training=training))
