"""How an invertible conditional GAN (Perarnau et al., 2016) is trained."""

from collections.abc import Mapping

import keras
import tensorflow as tf

from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.attributes import condition
from tf_caps.models.fae_gan.config import EditorConfig
from tf_caps.models.fae_gan.critics import ConditionalDiscriminator
from tf_caps.models.fae_gan.game import Game, Round
from tf_caps.models.fae_gan.generators import NoiseGenerator, Regressor
from tf_caps.models.fae_gan.losses import UNSURE


class InvertibleGame(Game):
    """First a conditional GAN; then one encoder for its noise and one for the attributes."""

    def __init__(self, config: EditorConfig) -> None:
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

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        return {
            "generator": {"adversarial": 1},
            "critic": {"discrimination": 1},
            "encoders": {"noise_error": 1, "attribute_error": 1},
        }

    def play(self, turn: Round) -> Terms:
        code, training = condition(self.config, turn.source, turn.source), turn.training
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
