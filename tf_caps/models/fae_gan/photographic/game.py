"""How the editor is trained. Every third face of a batch is retouched, and the others are drawn."""

from collections.abc import Mapping
from typing import NamedTuple

import keras
import tensorflow as tf

from tf_caps.backbones.pretrained import read_weights
from tf_caps.backbones.timm_weights import assign_timm_weights
from tf_caps.data import Faces
from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.colour import relit
from tf_caps.models.fae_gan.game import Game, Round
from tf_caps.models.fae_gan.losses import UNSURE, cross_entropy
from tf_caps.models.fae_gan.photographic.blocks import halved, mean_within
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.critic import Critic
from tf_caps.models.fae_gan.photographic.curriculum import TwoTasks
from tf_caps.models.fae_gan.photographic.gauge import Gauge
from tf_caps.models.fae_gan.photographic.generator import PhotographicGenerator
from tf_caps.models.fae_gan.photographic.inpainter import Inpainter
from tf_caps.models.fae_gan.photographic.retoucher import Retoucher
from tf_caps.models.fae_gan.photographic.survey import survey
from tf_caps.models.family import Curriculum
from tf_caps.models.optimizers import OrthogonalAdam, cosine_rate, move_average

# An edit that convinces the classifier by this logit gains no more, or it would be a caricature.
_MARGIN = 1.5
_CRITIC_AFTER = 400  # steps, by which its word counts in full
_BY_CRITIC = ("adversarial", "tone_adversarial", "tone_classification", "mask")
_CRITIC_PACE = 2.0  # of the generator's rate; a slower critic is fooled by patterns
_AVERAGED = 0.05  # the share of the steps that the generator's mean looks back over


class Task(NamedTuple):
    """Faces, the attribute that each marks as its `own` [B,C], and their levels."""

    images: tf.Tensor
    own: tf.Tensor
    source: tf.Tensor
    target: tf.Tensor

    def state(self, levels: tf.Tensor) -> tf.Tensor:
        """[B,2C]. It is all zeros where the attribute is unknown, and then nothing is judged."""
        return tf.concat([self.own * tf.cast(levels == each, "float32") for each in (0, 1)], 1)


class PhotographicGame(Game[PhotographicConfig]):
    title = "Retouching and inpainting"
    extensions = "The method is our extension: edits are local, so a reconstruction is the input."

    def __init__(self, config: PhotographicConfig) -> None:
        super().__init__(config)
        self.generator = PhotographicGenerator(config, name="generator")
        self.inpainter = Inpainter(config, self.generator.atlas.window, name="inpainter")
        self.gauge = Gauge(len(config.label_names), self.generator.atlas.window, name="gauge")
        self.retoucher = Retoucher(config, name="retoucher")
        self.critic = Critic(config, name="critic")
        self.tone_critic = Critic(config, name="tone_critic")

    def players(self) -> dict[str, list[keras.Layer]]:
        drawing = {"generator": [self.inpainter, self.gauge], "critic": [self.critic]}
        return drawing | {"retoucher": [self.retoucher], "tone_critic": [self.tone_critic]}

    def optimizer(self, player: str) -> keras.optimizers.Optimizer:
        config = self.config
        peak = config.learning_rate * (_CRITIC_PACE if player.endswith("critic") else 1)
        steps = config.steps if player in ("generator", "critic") else config.early_steps
        return OrthogonalAdam(cosine_rate(peak, steps, 30, 0.1), 0.5, 0.99)

    def after_step(self, done: tf.Tensor) -> None:
        decay = tf.maximum(1 - 1 / (_AVERAGED * done), 0)
        move_average(self.generator.inpainter, self.inpainter, decay)
        move_average(self.generator.gauge, self.gauge, decay)
        decay = tf.where(done > self.config.early_steps, 1.0, decay)
        move_average(self.generator.retoucher, self.retoucher, decay)

    def aim(self, source: tf.Tensor, wishes: tf.Tensor) -> tf.Tensor:
        """An attribute of which nothing is wished moves with the one that it follows."""
        target = super().aim(source, wishes)
        led = tf.clip_by_value(source + (target - source) @ self.generator.atlas.follows, 0, 1)
        return tf.where((wishes < 0) & (target == source), led, target)

    def code(self, source: tf.Tensor, target: tf.Tensor, intensity: float = 1.0) -> tf.Tensor:
        return tf.stack([source, source + intensity * (target - source)], 1)

    def curriculum(self, faces: Faces) -> Curriculum:
        return TwoTasks(self.config, faces, self.before_fit, self.generator.atlas)

    def before_fit(self, faces: Faces) -> None:
        config, generator = self.config, self.generator
        if generator.atlas.is_blank:
            if config.pretrained:
                assign_timm_weights(generator.features.resnet, read_weights(config.pretrained))
            generator.atlas.adopt(survey(faces, config.label_names, config.drawn))

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        shown = self.config.classification_weight
        drawing = {"pixels": 8, "features": 3, "adversarial": 0.12, "gauge": 1}
        toning = {"tone_adversarial": 1, "tone_classification": shown, "mask": 0.7, "tone": 1}
        telling = {"real_or_edited": 1, "wrong_state": 0.5, "critic_classification": 5}
        return {
            "generator": drawing,
            "critic": telling,
            "retoucher": toning,
            "tone_critic": {f"tone_{name}": weight for name, weight in telling.items()},
        }

    def play(self, turn: Round) -> Terms:
        waited = turn.progress * max(self.config.steps / _CRITIC_AFTER, 4)
        trust = tf.clip_by_value(2 * waited - 1, 0, 1)
        count = turn.images.shape[0] or tf.shape(turn.images)[0]
        rows = tf.reshape(tf.range((count + 2) // 3 * 3) % count, [-1, 3])
        drawn = self._task(turn, tf.reshape(rows[:, :2], [-1]), self.generator.atlas.is_drawn)
        terms = self._drawing(drawn, turn.training)
        if turn.phase != "late":
            terms |= self._toning(self._task(turn, rows[:, 2], self.generator.atlas.is_retouched))
        return terms | {name: trust * terms[name] for name in _BY_CRITIC if name in terms}

    def _task(self, turn: Round, rows: tf.Tensor, suits: keras.Variable) -> Task:
        images, source = tf.gather(turn.images, rows), tf.gather(turn.source, rows)
        if turn.attribute is None:
            chosen = tf.argmax(suits + self._uniform(source), 1, tf.int32)
        else:
            chosen = tf.gather(turn.attribute, rows)
        target = tf.where(source == UNSURE, source, self.flipped(source, chosen))
        return Task(images, tf.one_hot(chosen, source.shape[1]) * suits, source, target)

    def _drawing(self, task: Task, training: bool) -> Terms:
        features, atlas, inpainter = self.generator.features, self.generator.atlas, self.inpainter
        images, own, source, _ = task
        jitter = 2 * self._uniform(source[:, :1] * tf.ones(5)) - 1
        lighting, shifts = tf.split(jitter * float(training), [3, 2], 1)
        windows = relit(atlas.windows(images, own, shifts), 0.7 * lighting[:, None, None])
        windows, holes = tf.clip_by_value(windows, -1, 1), atlas.holes(own, source)

        # Edits are never trained: they would learn patterns that blind the critic.
        degree = self.gauge(windows, atlas.holes(own, own), own)
        errors = inpainter(windows, holes, source, own, tf.stop_gradient(degree)) - windows

        real, fake = features(windows), features(windows + holes * errors)
        terms, _ = self._judged(self.critic, task, source, real, fake, holes)
        gaps = [
            tf.reduce_mean(tf.abs(ours - theirs)) / (tf.reduce_mean(theirs) + 1e-6)
            for ours, theirs in zip(fake, real, strict=True)
        ]
        return terms | {
            "pixels": tf.reduce_mean(mean_within(tf.abs(errors), holes)),
            "features": tf.add_n(gaps),
            "gauge": self.gauge.error(degree, own, source),
        }

    def _toning(self, task: Task) -> Terms:
        features, small = self.generator.features, halved(task.images)
        small = tf.clip_by_value(relit(small, self._uniform(small[:, :1, :1]) - 0.5), -1, 1)
        amount = tf.reduce_sum(task.own * (task.target - task.source), 1, keepdims=True)
        real, (region, tone) = features(small), self.generator.atlas.maps(task.own)
        change, mask = self.retoucher.change(small, real, task.own, amount, region, tone)
        fake = features(small + change)
        terms, logits = self._judged(
            self.tone_critic, task, task.target, real, fake, halved(region)
        )
        shortfall = tf.nn.relu(_MARGIN - logits * (2 * task.target - 1)) * tf.abs(amount)
        return {f"tone_{name}": term for name, term in terms.items()} | {
            "tone_classification": tf.reduce_mean(tf.reduce_sum(shortfall * task.own, 1)),
            "mask": tf.reduce_mean(mask),
            "tone": self.retoucher.tone_error(small, mask, task.state(task.source)),
        }

    def _judged(
        self,
        critic: Critic,
        task: Task,
        levels: tf.Tensor,
        real: list[tf.Tensor],
        fake: list[tf.Tensor],
        region: tf.Tensor,
    ) -> tuple[Terms, tf.Tensor]:
        """For features of `real` faces and of those that should have `levels`; their logits."""
        seen = critic(real)
        right, wrong = (critic.opinion(seen, task.state(x), region) for x in task[-2:])
        made = critic.opinion(critic(fake), task.state(levels), region)
        own = cross_entropy(right.logits, tf.where(task.own > 0, task.source, UNSURE))
        mistakes = own * task.own.shape[1] / 5 + cross_entropy(right.logits, task.source)
        return {
            "adversarial": tf.reduce_mean(made.loss(True)),
            "real_or_edited": tf.reduce_mean(right.loss(True) + made.loss(False)),
            "wrong_state": tf.reduce_mean(wrong.loss(False)),
            "critic_classification": mistakes,
        }, made.logits
