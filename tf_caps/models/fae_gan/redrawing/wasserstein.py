"""How FAE-GAN, AttGAN and StarGAN are trained: against a critic that also classifies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, TypeVar

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.config import SomeShare
from tf_caps.models.fae_gan.game import Round
from tf_caps.models.fae_gan.losses import UNSURE, cross_entropy
from tf_caps.models.fae_gan.redrawing.base import RedrawingConfig, RedrawingGame
from tf_caps.models.settings import Count, NonNegative, Share, ShareBelowOne

_EXTENSIONS = (
    *("conditioning", "simultaneous", "warm_up_share", "own_share", "flip_share", "rare_share"),
    *("reconstruction_share", "penalty_share"),
)


@dataclass(frozen=True, kw_only=True)
class WassersteinConfig(RedrawingConfig):
    critic_width: Count = 64
    critic_steps: Count = 5
    classification_weight: NonNegative | None = None
    critic_classification_weight: NonNegative | None = None
    penalty_weight: NonNegative = 10.0

    conditioning: Literal["target", "difference"] = "target"
    simultaneous: bool = False
    warm_up_share: ShareBelowOne = 0.0
    flip_share: Share = 0.0
    own_share: Share = 0.0
    reconstruction_share: SomeShare = 1.0
    penalty_share: SomeShare = 1.0

    @property
    def early_steps(self) -> int:
        return int(self.warm_up_share * self.steps)


ConfigT = TypeVar("ConfigT", bound=WassersteinConfig)


class Opinion(NamedTuple):
    """How real images look, `score` [B], and the `logits` [B,C] of their attributes."""

    score: tf.Tensor
    logits: tf.Tensor


class Critic(Composite):
    """One `trunk` under two heads. The first may score each patch."""

    def __init__(self, trunk: keras.Layer, score: keras.Layer, classify: keras.Layer) -> None:
        super().__init__(name="critic")
        self.trunk, self.score, self.classify = trunk, score, classify

    def call(self, images: tf.Tensor) -> Opinion:
        maps = self.trunk(images)[-1]
        scores = self.score(maps)
        return Opinion(tf.reduce_mean(scores, range(1, scores.shape.rank)), self.classify(maps))


class WassersteinGame(RedrawingGame[ConfigT]):
    """Edits must look real and have their target's attributes; a null edit must change nothing.

    A cyclic game asks instead that an edit can be undone. A warm-up makes no edits.
    """

    is_cyclic: ClassVar[bool] = False

    def __init__(self, config: ConfigT) -> None:
        super().__init__(config)
        if used := [k for k in _EXTENSIONS if getattr(config, k) != getattr(WassersteinConfig, k)]:
            self.extensions = f"Extensions to the paper's recipe: {', '.join(used)}."

    def moves(self) -> list[list[str]]:
        alone = [["critic"]] * self.config.critic_steps
        if self.config.simultaneous:
            return [*alone[1:], ["generator", "critic"]]
        return [*alone, ["generator"]]

    def code(self, source: tf.Tensor, target: tf.Tensor, intensity: float = 1.0) -> tf.Tensor:
        if self.config.conditioning == "difference":
            return intensity * (target - source)
        return super().code(source, target, intensity)

    def _stakes(self, pixels: float, *published: float) -> Mapping[str, Mapping[str, float]]:
        """`published` are the weights of the two classifications, where the config has none."""
        config = self.config
        given = config.classification_weight, config.critic_classification_weight
        edits, real = (b if a is None else a for a, b in zip(given, published, strict=True))
        return {
            "generator": {"adversarial": 1, "classification": edits, "reconstruction": pixels},
            "critic": {
                "wasserstein": -1,
                "gradient_penalty": config.penalty_weight,
                "critic_classification": real,
            },
        }

    def players(self) -> dict[str, list[keras.Layer]]:
        return {"generator": [self.generator], "critic": [self.critic]}

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        config = self.config
        # StarGAN adds its attributes' losses up, where the others take their mean.
        published = [len(config.label_names)] * 2 if self.is_cyclic else [10.0, 1.0]
        given = config.classification_weight, config.critic_classification_weight
        edits, real = (b if a is None else a for a, b in zip(given, published, strict=True))
        pixels = getattr(config, "cycle_weight" if self.is_cyclic else "reconstruction_weight")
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
        code = self.code(source, target)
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
            target = self.flipped(target, tf.cast(draws, tf.int32))
        return tf.where((source == UNSURE) | (target == UNSURE), source, target)

    def _error(
        self, turn: Round, features: list[tf.Tensor], levels: tf.Tensor, share: float
    ) -> tf.Tensor:
        """The mean absolute error of taking `features` of faces at `levels` to their originals."""
        code = _first(self.code(levels, turn.source), share)
        decoded = self.generator.decode([_first(f, share) for f in features], code, turn.training)
        return tf.reduce_mean(tf.abs(decoded.images - _first(turn.images, share)))


def gradient_penalty(
    score: Callable[[tf.Tensor], tf.Tensor], real: tf.Tensor, fake: tf.Tensor, mix: tf.Tensor
) -> tf.Tensor:
    """The mean of (|grad score| - 1)^2 at the share `mix` [B] of the way from real to fake."""
    between = tf.stop_gradient(real + mix[:, None, None, None] * (fake - real))
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(between)
        scores = score(between)
    squares = tf.reduce_sum(tf.square(tape.gradient(scores, between)), [1, 2, 3])
    return tf.reduce_mean(tf.square(tf.sqrt(squares + 1e-12) - 1))


def _first(batch: tf.Tensor, share: float) -> tf.Tensor:
    if share == 1:
        return batch
    return batch[: tf.cast(tf.math.ceil(share * tf.cast(tf.shape(batch)[0], "float32")), "int32")]
