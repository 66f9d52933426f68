"""The model: one method's networks, the judge, and the adversarial training step."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from tf_caps.data import Faces
from tf_caps.errors import UsageError
from tf_caps.models.base import ConfiguredModel, Tensors, Terms
from tf_caps.models.descent import Learner, descend, weighted_sum
from tf_caps.models.faces import labelled_pair, sampled_faces
from tf_caps.models.fae_gan.attributes import KEEP, can_be_met
from tf_caps.models.fae_gan.config import MethodConfig
from tf_caps.models.fae_gan.game import Decoded, Game, Phase, Round
from tf_caps.models.fae_gan.judge import Judge, trained_judge
from tf_caps.models.fae_gan.local.config import LocalConfig
from tf_caps.models.fae_gan.local.game import LocalGame
from tf_caps.models.fae_gan.losses import as_levels
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.game import PhotographicGame
from tf_caps.models.fae_gan.redrawing import attgan, fader, fae, icgan, stargan
from tf_caps.models.fit_data import FitData
from tf_caps.models.variants import chosen_kind

_GAMES: dict[type[MethodConfig], type[Game[Any]]] = {
    PhotographicConfig: PhotographicGame,
    LocalConfig: LocalGame,
    fae.EditorConfig: fae.FaeGame,
    attgan.AttganConfig: attgan.AttganGame,
    stargan.StarganConfig: stargan.StarganGame,
    icgan.IcganConfig: icgan.IcganGame,
    fader.FaderConfig: fader.FaderGame,
}
_CONFIGS = {kind.method: kind for kind in _GAMES}
#: The configs that a new training may have, by their `method`.
METHODS = {name: kind for name, kind in _CONFIGS.items() if kind is not LocalConfig}

_WISH_AS_EVIDENCE = 3.0  # in logits

#: What the model and its export say of wishes that cannot be met.
BAD_WISHES = (
    "attributes must hold a level from 0 to 1, or -1 to keep, for each of the model's labels. "
    "The levels of two rivals may add up to at most 1."
)


@keras.saving.register_keras_serializable("tf_caps")
class FaceEditor(ConfiguredModel[MethodConfig]):
    """Changes the attributes of aligned faces [B,S,S,3] in [0, 1], by its config's method.

    `model(images, attributes)` takes a wished level from 0 to 1 for each face and attribute [B,C],
    or -1 to keep it, and returns `edited` and `reconstruction` [B,S,S,3], and the judge's
    `probabilities` [B,C] of the input.

    `fit` takes pairs of images and labels [B,C] (1, 0, or -1 for unknown). It ends by training the
    judge for as many steps as it took itself; `fit_judge` trains a new one in full.
    """

    model_name = "fae_gan"

    @classmethod
    def config_type_of(cls, settings: Mapping[str, Any]) -> type[MethodConfig]:
        return chosen_kind("method", _CONFIGS, settings)

    def __init__(self, config: MethodConfig, **kwargs: Any) -> None:
        config.require_labels()
        game = _GAMES[_CONFIGS[config.method]](config)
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
        wishes = tf.cast(KEEP if attributes is None else attributes, tf.float32)
        if tf.executing_eagerly() and attributes is not None:
            is_whole = wishes.shape[-1:] == probabilities.shape[1:]
            if not (is_whole and can_be_met(wishes, config.label_names)):
                raise UsageError(BAD_WISHES)
        source = self.present(images, probabilities, wishes)
        target = self.game.aim(source, wishes * tf.ones_like(source))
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
        code = self.game.code(source, target, self.config.intensity)
        decoded = self.game.generator.decode(features, code)
        return decoded._replace(images=(decoded.images + 1) / 2)

    def probabilities(self, images: tf.Tensor) -> tf.Tensor:
        """The judge's, of each attribute [B,C]."""
        self.config.require_shape(images)
        self.check_inputs(images)
        return tf.sigmoid(self.judge(images))

    def present(self, images: tf.Tensor, probabilities: tf.Tensor, wishes: Any = KEEP) -> tf.Tensor:
        """The levels [B,C] that an edit starts from, given the judge's `probabilities`.

        The judge often misses a rare attribute. Whoever `wishes` it away has most likely seen it.
        """
        if (own := self.game.describe(self._centred(images))) is not None:
            return own
        leaning = tf.where(wishes == KEEP, 0.0, 2 * tf.cast(wishes, tf.float32) - 1)
        return tf.cast(probabilities > tf.sigmoid(_WISH_AS_EVIDENCE * leaning), tf.float32)

    def fit_judge(self, faces: Faces) -> None:
        self.judge.set_weights(trained_judge(self.config, faces, self.config.steps).get_weights())

    def before_fit(self, x: FitData) -> list[keras.callbacks.Callback]:
        self.game.before_fit(sampled_faces(x))
        self._steps_before_fit = int(self.optimizer.iterations)
        return []

    def after_fit(self, x: FitData) -> None:
        if steps := int(self.optimizer.iterations) - self._steps_before_fit:
            judge = trained_judge(self.config, sampled_faces(x), steps, self.judge)
            self.judge.set_weights(judge.get_weights())

    def term_names(self) -> tuple[str, ...]:
        return "loss", *self._term_names

    def loss_terms(self, batch: Tensors, training: bool) -> Terms:
        return self._reported(self.game.play(self._round(batch, 0, training)))

    def default_optimizer(self) -> keras.optimizers.Optimizer:
        return self.game.optimizer("generator")

    def compile(self, optimizer: Any = None, jit_compile: Any = False, **kwargs: Any) -> None:
        """`optimizer` trains the generator. The other networks always have the config's."""
        _, *others = self.game.players()
        self.other_optimizers = [self.loss_scaled(self.game.optimizer(player)) for player in others]
        super().compile(optimizer, jit_compile, **kwargs)

    def learners(self) -> list[Learner]:
        optimizers, stakes = [self.optimizer, *self.other_optimizers], self.game.stakes()
        players = zip(optimizers, self.game.players().items(), strict=True)
        return [Learner(own, networks, stakes[name]) for own, (name, networks) in players]

    def update(self, batch: Tensors) -> Terms:
        """`images` [B,K,S,S,3] and `labels` [B,K,C] hold a batch for each move of this step."""
        *before, last = self.game.moves()
        for number, players in enumerate(before):
            self._move(self._round(batch, number)._replace(critic_only=True), players)
        terms = self._move(self._round(batch, len(before)), last)
        self.game.after_step(tf.cast(self.optimizer.iterations, tf.float32))
        return self._reported(terms)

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
        return turn._replace(attribute=batch.get("attribute"), scores=batch.get("scores"))

    def _centred(self, images: tf.Tensor) -> tf.Tensor:
        self.config.require_shape(images)
        self.check_inputs(images)
        return 2 * tf.cast(images, tf.float32) - 1

    def _reported(self, terms: Terms) -> Terms:
        """Every term, 0 outside its phase. "loss" is that of all players but the critics."""
        stakes = self.game.stakes()
        losses = [weighted_sum(terms, stakes[name]) for name in stakes if "critic" not in name]
        every = {name: terms.get(name, tf.zeros(())) for name in self._term_names}
        return {"loss": tf.add_n(losses)} | every
