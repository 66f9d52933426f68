"""What the model asks of a method: its networks, and the loss of each that trains."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.replicas import uniform_noise
from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.config import EditorConfig

Phase = Literal["early", "late", "both"]


class Round(NamedTuple):
    """One batch of a training.

    Attributes:
        images: [B,S,S,3] in [-1, 1].
        source: their levels [B,C].
        phase: the side of `early_steps` that it is on. `fit` knows no length, and trains both.
        progress: the share of the config's steps that is done.
        critic_only: no other player moves, so their terms may be left out.
        attribute: [B], the one that each face should change, if the curriculum chooses it.
    """

    images: tf.Tensor
    source: tf.Tensor
    training: bool
    phase: Phase = "both"
    progress: tf.Tensor | float = 1.0
    critic_only: bool = False
    attribute: tf.Tensor | None = None


class Game(Composite):
    """Players, called "generator", "critic" and so on, that each lower a loss of their own."""

    generator: Any

    def __init__(self, config: EditorConfig) -> None:
        super().__init__(name="game")
        self.config = config
        self.seeds = keras.random.SeedGenerator()

    def players(self) -> dict[str, list[keras.Layer]]:
        """The networks of each player, the generator first."""
        raise NotImplementedError

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        """For each player, the weight of each term in its loss."""
        raise NotImplementedError

    def play(self, turn: Round) -> Terms:
        """The unweighted terms of this round. A player with none of them does not move."""
        raise NotImplementedError

    def describe(self, images: tf.Tensor) -> tf.Tensor | None:
        """The levels [B,C] that the method itself sees in images, if it has a way to."""
        return None

    def _uniform(self, like: tf.Tensor) -> tf.Tensor:
        return uniform_noise(like, 0.5, self.seeds) + 0.5
