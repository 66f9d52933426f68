"""How FAE-GAN, AttGAN and StarGAN are trained."""

from collections.abc import Mapping

import keras
import tensorflow as tf

from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.attributes import condition, flipped
from tf_caps.models.fae_gan.config import EditorConfig
from tf_caps.models.fae_gan.critics import Critic
from tf_caps.models.fae_gan.game import Game, Round
from tf_caps.models.fae_gan.generators import Generator, StarGenerator
from tf_caps.models.fae_gan.losses import UNSURE, cross_entropy, gradient_penalty


class WassersteinGame(Game):
    """Edits must look real and have their target's attributes; a null edit must change nothing.

    StarGAN asks instead that an edit can be undone. A warm-up makes no edits.
    """

    def __init__(self, config: EditorConfig) -> None:
        super().__init__(config)
        self.is_cyclic = config.method == "stargan"
        self.generator = (
            StarGenerator(config, name="generator")
            if self.is_cyclic
            else Generator(config, name="generator")
        )
        self.critic = Critic(config, name="critic")

    def players(self) -> dict[str, list[keras.Layer]]:
        return {"generator": [self.generator], "critic": [self.critic]}

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        config = self.config
        # StarGAN adds its attributes' losses up, where the others take their mean.
        published = [len(config.label_names)] * 2 if self.is_cyclic else [10.0, 1.0]
        given = config.classification_weight, config.critic_classification_weight
        edits, real = (b if a is None else a for a, b in zip(given, published, strict=True))
        pixels = config.cycle_weight if self.is_cyclic else config.reconstruction_weight
        return {
            "generator": {"adversarial": 1, "classification": edits, "reconstruction": pixels},
            "critic": {
                "wasserstein": -1,
                "gradient_penalty": config.penalty_weight,
                "critic_classification": real,
            },
        }

    def play(self, turn: Round) -> Terms:
        config, images, source = self.config, turn.images, turn.source
        features = self.generator.encode(images, turn.training)
        real = self.critic(images)
        terms = {"critic_classification": cross_entropy(real.logits, source)}
        if turn.phase == "early":
            return terms | {"reconstruction": self._error(turn, features, source, 1.0)}

        target = self._targets(source)
        code = condition(config, source, target)
        edits = self.generator.decode(features, code, turn.training).images
        fake = self.critic(edits)
        start, end = (_first(part, config.penalty_share) for part in (images, edits))
        mix = _first(self._uniform(fake.score), config.penalty_share)
        terms["gradient_penalty"] = gradient_penalty(
            lambda x: self.critic(x).score, start, end, mix
        )
        terms["wasserstein"] = tf.reduce_mean(real.score - fake.score)
        if turn.critic_only:
            return terms

        encoded, levels = ([edits], target) if self.is_cyclic else (features, source)
        return terms | {
            "adversarial": -tf.reduce_mean(fake.score),
            "classification": cross_entropy(fake.logits, target),
            "reconstruction": self._error(turn, encoded, levels, config.reconstruction_share),
        }

    def _targets(self, source: tf.Tensor) -> tf.Tensor:
        """The labels of each face's neighbour in the batch, or its own. Unknown ones stay so."""
        config = self.config
        target = tf.roll(source, 1, axis=0)
        if config.own_share:
            keeps_own = self._uniform(source[:, :1]) < config.own_share
            target = tf.where(keeps_own, source, target)
        if config.flip_share:
            # Draws beyond the last attribute flip none.
            draws = self._uniform(source[:, 0]) * len(config.label_names) / config.flip_share
            target = flipped(target, tf.cast(draws, tf.int32), config.label_names)
        return tf.where((source == UNSURE) | (target == UNSURE), source, target)

    def _error(
        self, turn: Round, features: list[tf.Tensor], levels: tf.Tensor, share: float
    ) -> tf.Tensor:
        """The mean absolute error of taking `features` of faces at `levels` to their originals."""
        code = _first(condition(self.config, levels, turn.source), share)
        decoded = self.generator.decode([_first(f, share) for f in features], code, turn.training)
        return tf.reduce_mean(tf.abs(decoded.images - _first(turn.images, share)))


def _first(batch: tf.Tensor, share: float) -> tf.Tensor:
    if share == 1:
        return batch
    return batch[: tf.cast(tf.math.ceil(share * tf.cast(tf.shape(batch)[0], "float32")), "int32")]
