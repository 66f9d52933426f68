"""How Fader Networks (Lample et al., 2017) are trained."""

from collections.abc import Mapping

import keras
import tensorflow as tf

from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.attributes import condition
from tf_caps.models.fae_gan.config import EditorConfig
from tf_caps.models.fae_gan.critics import LatentClassifier
from tf_caps.models.fae_gan.game import Game, Round
from tf_caps.models.fae_gan.generators import Generator
from tf_caps.models.fae_gan.losses import cross_entropy

_RAMP_SHARE = 0.5


class FaderGame(Game):
    """An autoencoder hides the attributes from a classifier of its code, so it is told them."""

    def __init__(self, config: EditorConfig) -> None:
        super().__init__(config)
        self.generator = Generator(config, name="generator")
        self.critic = LatentClassifier(config, name="critic")

    def players(self) -> dict[str, list[keras.Layer]]:
        return {"generator": [self.generator], "critic": [self.critic]}

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        summed = self.config.fader_weight * len(self.config.label_names)
        return {
            "generator": {"reconstruction": 1, "adversarial": summed},
            "critic": {"critic_classification": 1},
        }

    def play(self, turn: Round) -> Terms:
        features = self.generator.encode(turn.images, turn.training)
        code = condition(self.config, turn.source, turn.source)
        decoded = self.generator.decode(features, code, turn.training)
        logits = self.critic(features[-1], training=turn.training)
        ramp = tf.minimum(turn.progress / _RAMP_SHARE, 1.0)
        return {
            "reconstruction": tf.reduce_mean(tf.square(decoded.images - turn.images)),
            "adversarial": ramp * cross_entropy(logits, 1 - turn.source),
            "critic_classification": cross_entropy(logits, turn.source),
        }
