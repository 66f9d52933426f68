"""IcGAN, an invertible conditional GAN (Perarnau et al., 2016)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.blocks import Block, Head
from tf_caps.models.fae_gan.config import STAGES
from tf_caps.models.fae_gan.game import Decoded, Round
from tf_caps.models.fae_gan.losses import UNSURE
from tf_caps.models.fae_gan.redrawing.base import RedrawingConfig, RedrawingGame
from tf_caps.models.fae_gan.redrawing.networks import Decoder, Pyramid, with_code
from tf_caps.models.settings import Count, ShareBelowOne


@dataclass(frozen=True, kw_only=True)
class IcganConfig(RedrawingConfig):
    """The settings of IcGAN."""

    method: str = "icgan"
    decoder_width: Count = 128
    critic_width: Count = 64
    noise_size: Count = 100
    encoder_share: ShareBelowOne = 0.25

    @property
    def early_steps(self) -> int:
        return self.steps - math.ceil(self.encoder_share * self.steps)


class IcganGame(RedrawingGame[IcganConfig]):
    """First a conditional GAN; then one encoder for its noise and one for the attributes."""

    title = "IcGAN"

    def __init__(self, config: IcganConfig) -> None:
        super().__init__(config)
        self.generator = NoiseGenerator(config, name="generator")
        self.critic = ConditionalDiscriminator(config, name="critic")
        self.attribute_encoder = Regressor(
            config, len(config.label_names), name="attribute_encoder"
        )

    def players(self) -> dict[str, list[keras.Layer]]:
        return {
            "generator": [self.generator.project, self.generator.decoder],
            "critic": [self.critic],
            "encoders": [self.generator.encoder, self.attribute_encoder],
        }

    def move_count(self, player: str) -> int:
        early = self.config.early_steps
        return self.config.steps - early if player == "encoders" else early

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        return {
            "generator": {"adversarial": 1},
            "critic": {"discrimination": 1},
            "encoders": {"noise_error": 1, "attribute_error": 1},
        }

    def play(self, turn: Round) -> Terms:
        code, training = self.code(turn.source, turn.source), turn.training
        uniform = self._uniform(tf.tile(code[:, :1], [1, self.config.noise_size]))
        noise = tf.math.ndtri(tf.clip_by_value(uniform, 1e-6, 1 - 1e-6))
        made = self.generator.decode([noise], code, training and turn.phase != "late").images
        terms = {}
        if turn.phase != "late":
            real, fake = (self.critic(x, code, training=training) for x in (turn.images, made))
            terms["adversarial"] = tf.reduce_mean(tf.nn.softplus(-fake))
            terms["discrimination"] = tf.reduce_mean(tf.nn.softplus(-real) + tf.nn.softplus(fake))
        if turn.phase != "early":
            (found,) = self.generator.encode(made, training)
            errors = tf.square(self.attribute_encoder(turn.images, training=training) - code)
            terms["noise_error"] = tf.reduce_mean(tf.square(found - noise))
            terms["attribute_error"] = tf.reduce_mean(tf.where(turn.source == UNSURE, 0.0, errors))
        return terms

    def describe(self, images: tf.Tensor) -> tf.Tensor:
        return tf.cast(self.attribute_encoder(images) > 0, tf.float32)


class NoiseGenerator(Composite):
    """A conditional DCGAN, and the encoder that finds the noise behind an image."""

    def __init__(self, config: IcganConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.encoder = Regressor(config, config.noise_size, name="encoder")
        side, channels = config.image_size >> STAGES, config.widths(config.width)[-1]
        self.first_shape = (side, side, channels)
        self.project = keras.layers.Dense(side * side * channels, "relu", name="project")
        self.decoder = Decoder(config.widths(config.decoder_width))

    def encode(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        return [self.encoder(images, training=training)]

    def decode(self, features: list[tf.Tensor], code: tf.Tensor, training: bool = False) -> Decoded:
        maps = tf.reshape(self.project(tf.concat([*features, code], 1)), [-1, *self.first_shape])
        return self.decoder([maps], code, training=training)


class Regressor(Composite):
    """Images [B,S,S,3] to [B,outputs]."""

    def __init__(self, config: IcganConfig, outputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = config.widths(config.width)
        self.pyramid = Pyramid(config.image_size, widths, "batch", name="pyramid")
        self.head = Head(4 * widths[-1], outputs, name="head")

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.head(self.pyramid(images, training=training)[-1])


class ConditionalDiscriminator(Composite):
    """The logit [B,1] that images are real and have the attributes of a code [B,C]."""

    def __init__(self, config: IcganConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        first, *others = config.widths(config.critic_width)
        self.first = Block(first, "none", leak=0.2, name="first")
        self.trunk = Pyramid(config.image_size // 2, others, "batch", name="trunk")
        self.head = Head(0, 1, name="head")

    def call(self, images: tf.Tensor, code: tf.Tensor, training: bool = False) -> tf.Tensor:
        maps = with_code([self.first(images)], code)
        return self.head(self.trunk(maps, training=training)[-1])
