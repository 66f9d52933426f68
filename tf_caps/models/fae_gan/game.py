"""What the model asks of a method: its networks, their losses and their batches."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

import keras
import tensorflow as tf

from tf_caps.data import Faces
from tf_caps.layers.composite import Composite
from tf_caps.layers.replicas import uniform_noise
from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.attributes import KEEP, resolve
from tf_caps.models.fae_gan.config import MethodConfig
from tf_caps.models.family import Curriculum

ConfigT = TypeVar("ConfigT", bound=MethodConfig)
Phase = Literal["early", "late", "both"]


class Decoded(NamedTuple):
    """`images` [B,S,S,3], and the attention [B,h,w,c] of each skip that has any, smallest first.

    If the face was warped first, each pixel came from `flow` [B,S,S,2] rows and columns away.
    """

    images: tf.Tensor
    attention: Sequence[tf.Tensor] = ()
    flow: tf.Tensor | None = None


class Round(NamedTuple):
    """One batch of a training.

    Attributes:
        images: [B,S,S,3] in [-1, 1].
        source: their levels [B,C].
        phase: of a method that trains in two. `fit` knows no length, and trains both.
        progress: the share of the config's steps that is done.
        critic_only: no other player moves, so their terms may be left out.
        attribute: [B], the one that each face should change, if the curriculum chooses it.
        scores: [B,h,w,C], where each attribute lies, if the curriculum has worked that out.
    """

    images: tf.Tensor
    source: tf.Tensor
    training: bool
    phase: Phase = "both"
    progress: tf.Tensor | float = 1.0
    critic_only: bool = False
    attribute: tf.Tensor | None = None
    scores: tf.Tensor | None = None


class Game(Composite, Generic[ConfigT]):
    """Players, called "generator", "critic" and so on, that each lower a loss of their own.

    The `generator` has `encode(images, training)`, which gives a list of features, and
    `decode(features, code, training)`, which gives `Decoded`. Its images are in [-1, 1].
    """

    title: ClassVar[str]
    #: A sentence for the report on what in this run is not published, or nothing.
    extensions = ""
    generator: Any
    critic: Any

    def __init__(self, config: ConfigT) -> None:
        super().__init__(name="game")
        self.config = config
        self.seeds = keras.random.SeedGenerator()

    def players(self) -> dict[str, list[keras.Layer]]:
        """The networks of each player, the generator first."""
        return {"generator": [self.generator], "critic": [self.critic]}

    def moves(self) -> list[list[str]]:
        """The players that move on each batch of a step."""
        return [list(self.players())]

    def optimizer(self, player: str) -> keras.optimizers.Optimizer:
        raise NotImplementedError

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        """For each player, the weight of each term in its loss."""
        raise NotImplementedError

    def play(self, turn: Round) -> Terms:
        """The unweighted terms of this round. A player with none of them does not move."""
        raise NotImplementedError

    def aim(self, source: tf.Tensor, wishes: tf.Tensor) -> tf.Tensor:
        """The levels [B,C] at which faces end, for `wishes` [B,C] that are levels or `KEEP`."""
        return resolve(source, wishes, self.config.label_names)

    def flipped(self, source: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
        """`source` [B,C] with the attribute `chosen` [B] turned over. -1 chooses none."""
        is_chosen = tf.one_hot(chosen, len(self.config.label_names)) > 0
        return self.aim(source, tf.where(is_chosen, 1 - source, KEEP))

    def code(self, source: tf.Tensor, target: tf.Tensor, intensity: float = 1.0) -> tf.Tensor:
        """The generator's code [B,C] for levels [B,C]. A whole change ends at +-`intensity`."""
        raise NotImplementedError

    def curriculum(self, faces: Faces) -> Curriculum:
        """Batches of `images` [B,K,S,S,3] and `labels` [B,K,C] for the K `moves` of a step."""
        raise NotImplementedError

    def before_fit(self, faces: Faces) -> None:
        """Does for Keras's `fit` what the curriculum does before the first step."""

    def after_step(self, done: tf.Tensor) -> None:
        """Follows each step, of which so many are now `done`."""

    def describe(self, images: tf.Tensor) -> tf.Tensor | None:
        """The levels [B,C] that the method itself sees in images, if it has a way to."""
        return None

    def _uniform(self, like: tf.Tensor) -> tf.Tensor:
        return uniform_noise(like, 0.5, self.seeds) + 0.5
