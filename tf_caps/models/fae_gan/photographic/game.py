"""How the editor is trained. Every third face of a batch is retouched, and the others are drawn."""

from collections.abc import Mapping
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_caps.backbones.pretrained import read_weights
from tf_caps.backbones.timm_weights import assign_timm_weights
from tf_caps.data import Faces
from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.colour import relit
from tf_caps.models.fae_gan.game import Game, Round
from tf_caps.models.fae_gan.losses import UNSURE, cross_entropy
from tf_caps.models.fae_gan.photographic.blocks import Features, mean_within, own_map
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.models.fae_gan.photographic.critic import Critic
from tf_caps.models.fae_gan.photographic.curriculum import TwoTasks
from tf_caps.models.fae_gan.photographic.disguises import pair
from tf_caps.models.fae_gan.photographic.gauge import Gauge
from tf_caps.models.fae_gan.photographic.generator import PhotographicGenerator
from tf_caps.models.fae_gan.photographic.inpainter import Inpainter
from tf_caps.models.fae_gan.photographic.masks import mask_of
from tf_caps.models.fae_gan.photographic.retoucher import Retoucher
from tf_caps.models.fae_gan.photographic.study import study
from tf_caps.models.fae_gan.photographic.tones import tone_under
from tf_caps.models.family import Curriculum
from tf_caps.models.optimizers import OrthogonalAdam, cosine_rate, move_average

_CRITIC_AFTER = 400  # steps, by which its word counts in full
_BY_CRITIC = ("adversarial", "tone_adversarial")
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
        self.retoucher = Retoucher(config.image_size, name="retoucher")
        self.features = Features()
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
        return TwoTasks(self.config, faces, self.before_fit, self.generator)

    def before_fit(self, faces: Faces) -> None:
        config, generator = self.config, self.generator
        if not generator.atlas.is_blank:
            return
        if config.pretrained:
            assign_timm_weights(self.features.resnet, read_weights(config.pretrained))
        study(generator, faces, config)

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        drawing = {"pixels": 8, "features": 3, "adversarial": 0.12, "gauge": 1}
        toning = {"tone_pixels": 9, "tone_features": 2, "tone_adversarial": 0.25}
        telling = {"real_or_edited": 1, "wrong_state": 0.5, "critic_classification": 5}
        return {
            "generator": drawing,
            "critic": telling,
            "retoucher": toning | {"tone": 2, "spill": 1.5},
            "tone_critic": {"real_or_retouched": 1},
        }

    def play(self, turn: Round) -> Terms:
        waited = turn.progress * max(self.config.steps / _CRITIC_AFTER, 4)
        trust = tf.clip_by_value(2 * waited - 1, 0, 1)
        count = turn.images.shape[0] or tf.shape(turn.images)[0]
        rows = tf.reshape(tf.range((count + 5) // 6 * 6) % count, [-1, 2, 3])
        drawn = self._task(turn, tf.reshape(rows[..., :2], [-1]), self.generator.atlas.is_drawn)
        terms = self._drawing(drawn, turn.training)
        if turn.phase != "late":
            terms |= self._toning(turn, rows[:, 0, 2], rows[:, 1, 2])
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
        features, atlas, inpainter = self.features, self.generator.atlas, self.inpainter
        images, own, source, _ = task
        jitter = 2 * self._uniform(source[:, :1] * tf.ones(5)) - 1
        lighting, shifts = tf.split(jitter * float(training), [3, 2], 1)
        windows = relit(atlas.windows(images, own, shifts), 0.7 * lighting[:, None, None])
        windows, holes = tf.clip_by_value(windows, -1, 1), atlas.holes(own, source)

        # Edits are never trained: they would learn patterns that blind the critic.
        degree = self.gauge(windows, atlas.holes(own, own), own)
        errors = inpainter(windows, holes, source, own, tf.stop_gradient(degree)) - windows

        real, fake = features(windows), features(windows + holes * errors)
        seen = self.critic(real)
        right, wrong = (self.critic.opinion(seen, task.state(x), holes) for x in task[-2:])
        made = self.critic.opinion(self.critic(fake), task.state(source), holes)
        mistaken = cross_entropy(right.logits, tf.where(own > 0, source, UNSURE)) * own.shape[1] / 5
        return {
            "pixels": tf.reduce_mean(mean_within(tf.abs(errors), holes)),
            "features": _gap(fake, real),
            "gauge": self.gauge.error(degree, own, source),
            "adversarial": tf.reduce_mean(made.loss(True)),
            "real_or_edited": tf.reduce_mean(right.loss(True) + made.loss(False)),
            "wrong_state": tf.reduce_mean(wrong.loss(False)),
            "critic_classification": mistaken + cross_entropy(right.logits, source),
        }

    def _toning(self, turn: Round, firsts: tf.Tensor, partners: tf.Tensor) -> Terms:
        """Each first face is disguised in its partner's colour, and its own must be restored.

        No disguise is quite true, so the partner is also given the first's state, for the critic.
        """
        generator, critic = self.generator, self.tone_critic
        task = self._task(turn, firsts, generator.atlas.is_retouched)
        other = tf.gather(turn.images, partners)

        def draw(side: int, channels: int) -> tf.Tensor:
            return self._uniform(tf.zeros([tf.size(firsts), side, side, channels]))

        found = generator.finder(turn.images) if turn.scores is None else turn.scores
        scores, other_scores = (own_map(tf.gather(found, x), task.own) for x in (firsts, partners))
        others = mask_of(other, other_scores)
        real, tone, hidden, scores = pair(task.images, scores, tone_under(other, others), draw)
        adds = tf.reduce_sum(task.own * task.source, 1, keepdims=True) > UNSURE
        aim = generator.palette.aim(other, others, task.own, adds)
        both = (
            (hidden, other),
            (scores, other_scores),
            (mask_of(hidden, scores), others),
            (tone, aim),
        )
        sources, scores, mask, aims = (tf.concat(each, 0) for each in both)
        edited = sources + self.retoucher(sources, scores, mask, aims)
        restored, changed = tf.split(edited, 2)

        real_part, part, region = _cropped([real, edited, mask + 0.05], draw(1, 2)[0, 0, 0])
        true, seen, state = self.features(real_part), self.features(part), task.state(task.source)
        right = critic.opinion(critic(true), state, tf.split(region, 2)[0])
        made = critic.opinion(critic(seen), tf.tile(state, [2, 1]), region)
        missed = tf.abs(tf.exp(tone_under(changed, others)) - tf.exp(aim))
        return {
            "tone_pixels": tf.reduce_mean(tf.abs(restored - real)),
            "tone_features": _gap([tf.split(each, 2)[0] for each in seen], true),
            "tone_adversarial": tf.reduce_mean(made.loss(True)),
            "tone": tf.reduce_mean(missed),
            "spill": tf.reduce_mean(tf.abs(changed - other) * (1 - others) ** 2),
            "real_or_retouched": sum(map(tf.reduce_mean, (right.loss(True), made.loss(False)))),
        }


def _cropped(maps: list[tf.Tensor], place: tf.Tensor) -> list[tf.Tensor]:
    """The same third of each, at a `place` [2] from 0 to 1. The critic's work is most of a step."""
    side = maps[0].shape[1]
    size = np.array([side * 5 // 64 * 8, side // 2])
    corner = tf.cast(place * (side + 1 - size), tf.int32)
    return [tf.slice(each, [0, corner[0], corner[1], 0], [-1, *size, -1]) for each in maps]


def _gap(ours: list[tf.Tensor], theirs: list[tf.Tensor]) -> tf.Tensor:
    pairs = zip(ours, theirs, strict=True)
    return tf.add_n([tf.reduce_mean(tf.abs(a - b)) / (tf.reduce_mean(b) + 1e-6) for a, b in pairs])
