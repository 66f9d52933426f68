"""The model: one method's networks, the judge, and the adversarial training step."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from tf_caps.data import Faces
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.descent import Learner, descend, weighted_sum
from tf_caps.models.faces import labelled_pair
from tf_caps.models.fae_gan.attributes import KEEP, condition, resolve
from tf_caps.models.fae_gan.config import EditorConfig
from tf_caps.models.fae_gan.fader import FaderGame
from tf_caps.models.fae_gan.game import Game, Phase, Round
from tf_caps.models.fae_gan.generators import Decoded
from tf_caps.models.fae_gan.icgan import InvertibleGame
from tf_caps.models.fae_gan.judge import Judge, trained_judge
from tf_caps.models.fae_gan.local import LocalGame
from tf_caps.models.fae_gan.losses import as_levels
from tf_caps.models.fae_gan.wasserstein import WassersteinGame
from tf_caps.models.optimizers import cosine_rate

_GAMES: Mapping[str, type[Game]] = {"icgan": InvertibleGame, "fader": FaderGame}
_FINE_TUNE_FACTOR = 0.1


@keras.saving.register_keras_serializable("tf_caps")
class FaceEditor(ConfiguredModel[EditorConfig]):
    """Changes the attributes of aligned faces [B,S,S,3] in [0, 1].

    `model(images, attributes)` takes a wished level from 0 to 1 for each face and attribute [B,C],
    or -1 to keep it, and returns `edited` and `reconstruction` [B,S,S,3], and the judge's
    `probabilities` [B,C] of the input.

    `fit` takes pairs of images and labels [B,C] (1, 0, or -1 for unknown). It does not train the
    judge: call `fit_judge` too, or use `generate`, which needs none.
    """

    config_type = EditorConfig
    model_name = "fae_gan"

    def __init__(self, config: EditorConfig, **kwargs: Any) -> None:
        config.require_labels()
        game = (LocalGame if config.is_local else _GAMES.get(config.method, WassersteinGame))(
            config
        )
        self._term_names = tuple(name for terms in game.stakes().values() for name in terms)
        super().__init__(config, **kwargs)
        self.game = game
        self.judge = Judge(config, name="judge")
        blank = tf.zeros((1, *config.shape))
        game.play(Round(blank, tf.zeros((1, len(config.label_names))), training=False))
        self.judge(blank)
        self.judge.trainable = False
        self.built = True

    def call(self, images: tf.Tensor, attributes: tf.Tensor | None = None) -> Tensors:
        config, features = self.config, self.encode(images)
        probabilities = self.probabilities(images)
        source = self.present(images, probabilities)
        wishes = KEEP if attributes is None else tf.cast(attributes, tf.float32)
        target = resolve(source, wishes * tf.ones_like(source), config.label_names)
        return {
            "edited": self.decode(features, source, target).images,
            "reconstruction": self.decode(features, source, source).images,
            "probabilities": probabilities,
        }

    def generate(self, images: tf.Tensor, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """Faces whose levels are `source` [B,C], redrawn at the levels `target` [B,C]."""
        source, target = tf.cast(source, tf.float32), tf.cast(target, tf.float32)
        return self.decode(self.encode(images), source, target).images

    def encode(self, images: tf.Tensor) -> list[tf.Tensor]:
        """The part of `generate` that all edits of the same faces share."""
        return self.game.generator.encode(self._centred(images))

    def decode(self, features: list[tf.Tensor], source: tf.Tensor, target: tf.Tensor) -> Decoded:
        code = condition(self.config, source, target, self.config.intensity)
        images, attention = self.game.generator.decode(features, code)
        return Decoded((images + 1) / 2, attention)

    def probabilities(self, images: tf.Tensor) -> tf.Tensor:
        """The judge's, of each attribute [B,C]."""
        self.config.require_shape(images)
        self.check_inputs(images)
        return tf.sigmoid(self.judge(images))

    def present(self, images: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
        """The levels [B,C] that an edit starts from, given the judge's `probabilities`."""
        own = self.game.describe(self._centred(images))
        return tf.cast(probabilities > 0.5, tf.float32) if own is None else own

    def load_pretrained(self) -> None:
        """Gives the critic the frozen weights that the config names, if it names any."""
        if self.config.is_local and self.config.pretrained:
            self.game.critic.maps.load(self.config.pretrained)

    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        self.load_pretrained()
        return super().fit(*args, **kwargs)

    def fit_judge(self, faces: Faces) -> None:
        self.judge.set_weights(trained_judge(self.config, faces).get_weights())

    def term_names(self) -> tuple[str, ...]:
        return "loss", *self._term_names

    def loss_terms(self, batch: Tensors, training: bool) -> Terms:
        return self._reported(self.game.play(self._round(batch, 0, training)))

    def default_optimizer(self) -> keras.optimizers.Optimizer:
        return self._optimizer_of("generator")

    def compile(self, optimizer: Any = None, jit_compile: Any = False, **kwargs: Any) -> None:
        """`optimizer` trains the generator. The other networks always have the config's."""
        _, *others = self.game.players()
        self.other_optimizers = [self._optimizer_of(player) for player in others]
        super().compile(optimizer, jit_compile, **kwargs)

    def learners(self) -> list[Learner]:
        optimizers, stakes = [self.optimizer, *self.other_optimizers], self.game.stakes()
        players = zip(optimizers, self.game.players().items(), strict=True)
        return [Learner(own, networks, stakes[name]) for own, (name, networks) in players]

    def update(self, batch: Tensors) -> Terms:
        """`images` [B,K,S,S,3] and `labels` [B,K,C] hold a batch for each move of this step."""
        config = self.config
        *before, last = range(config.batches_per_step)
        for number in before:
            self._move(self._round(batch, number)._replace(critic_only=True), ["critic"])
        players = list(self.game.players())
        if config.has_image_critic and not config.simultaneous:
            players.remove("critic")
        return self._reported(self._move(self._round(batch, last), players))

    def prepared(self, data: Any) -> Tensors:
        images, labels = labelled_pair(data)
        return {"images": images[:, None], "labels": labels[:, None]}

    def _move(self, turn: Round, players: list[str]) -> Terms:
        learners = dict(zip(self.game.players(), self.learners(), strict=True))
        return descend(lambda: self.game.play(turn), [learners[name] for name in players])

    def _round(self, batch: Tensors, number: int, training: bool = True) -> Round:
        number %= batch["labels"].shape[1]
        images, source = self._centred(batch["images"][:, number]), batch["labels"][:, number]
        # A phase shows in the batch's keys, so that each is traced with only its own work.
        phase: Phase = "early" if "early" in batch else "late" if "late" in batch else "both"
        done = tf.cast(self.optimizer.iterations, tf.float32) if training else self.config.steps
        turn = Round(images, as_levels(source), training, phase, done / self.config.steps)
        return turn._replace(attribute=batch.get("attribute"))

    def _centred(self, images: tf.Tensor) -> tf.Tensor:
        self.config.require_shape(images)
        self.check_inputs(images)
        return 2 * tf.cast(images, tf.float32) - 1

    def _reported(self, terms: Terms) -> Terms:
        """Every term, 0 outside its phase. "loss" is that of all players but the critic."""
        stakes = self.game.stakes()
        losses = [weighted_sum(terms, stakes[name]) for name in stakes if name != "critic"]
        every = {name: terms.get(name, tf.zeros(())) for name in self._term_names}
        return {"loss": tf.add_n(losses)} | every

    def _optimizer_of(self, player: str) -> keras.optimizers.Optimizer:
        """Adam, at a tenth of the rate for the last `fine_tune_share` of the player's moves."""
        config = self.config
        moves = config.steps
        if config.method == "icgan":
            moves = moves - config.early_steps if player == "encoders" else config.early_steps
        elif config.has_image_critic and player == "critic":
            moves *= config.critic_steps
        if config.is_local:
            rate = cosine_rate(config.learning_rate, moves)
            return keras.optimizers.Adam(rate, beta_1=0.5, beta_2=0.99)
        schedule = keras.optimizers.schedules.PiecewiseConstantDecay(
            [round(moves * (1 - config.fine_tune_share)) - 1],
            [config.learning_rate, config.learning_rate * _FINE_TUNE_FACTOR],
        )
        return keras.optimizers.Adam(schedule, beta_1=0.5)
