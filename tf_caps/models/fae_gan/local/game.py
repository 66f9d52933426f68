"""How the editor is trained: one attribute of a face at a time, against faces like it."""

from collections.abc import Mapping

import keras
import tensorflow as tf

from tf_caps.data import Faces
from tf_caps.models.base import Terms
from tf_caps.models.fae_gan.colour import relit
from tf_caps.models.fae_gan.game import Game, Round
from tf_caps.models.fae_gan.local.config import LocalConfig
from tf_caps.models.fae_gan.local.critic import LocalCritic
from tf_caps.models.fae_gan.local.generator import LocalGenerator
from tf_caps.models.fae_gan.local.regions import attribute_regions
from tf_caps.models.fae_gan.losses import UNSURE, cross_entropy
from tf_caps.models.fae_gan.pairs import MatchedPairs
from tf_caps.models.family import Curriculum
from tf_caps.models.optimizers import cosine_rate

# An edit that convinces the classifier by this logit gains no more, or it would learn to fool it.
_MARGIN = 2.0
_SPARING_AFTER = 0.25  # the share of the steps by which a change has its full cost
_SHIFT = 0.04


class LocalGame(Game[LocalConfig]):
    """An edit must look like real faces in its new state, and change as little as it can."""

    title = "Local editing"
    extensions = "The method is our extension: edits are local, so a reconstruction is the input."

    def __init__(self, config: LocalConfig) -> None:
        super().__init__(config)
        self.generator = LocalGenerator(config, name="generator")
        self.critic = LocalCritic(config, name="critic")

    def optimizer(self, player: str) -> keras.optimizers.Optimizer:
        rate = cosine_rate(self.config.learning_rate, self.config.steps)
        return keras.optimizers.Adam(rate, beta_1=0.5, beta_2=0.99)

    def code(self, source: tf.Tensor, target: tf.Tensor, intensity: float = 1.0) -> tf.Tensor:
        return intensity * (target - source)

    def curriculum(self, faces: Faces) -> Curriculum:
        return MatchedPairs(self.config, faces, self._begin)

    def before_fit(self, faces: Faces) -> None:
        if self.generator.regions.numpy().min() == 1:  # as they were built
            self._begin(faces)

    def _begin(self, faces: Faces) -> None:
        if self.config.pretrained:
            self.critic.maps.load(self.config.pretrained)
        self.generator.regions.assign(attribute_regions(faces, self.config.label_names))

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        is_pretrained = bool(self.config.pretrained)
        shown = 1.5 if is_pretrained else 2
        looks = {"adversarial": 1, "classification": shown, "other_attributes": 0.5}
        costs = {"change": self.config.change_weight, "roughness": self.config.roughness_weight}
        telling = {"real_or_edited": 1, "wrong_state": 0.5, "critic_classification": 10}
        # Frozen features cannot grow steep.
        smoothing = {} if is_pretrained else {"gradient_penalty": 0.3}
        return {"generator": looks | costs, "critic": telling | smoothing}

    def play(self, turn: Round) -> Terms:
        config, images, source = self.config, turn.images, turn.source
        count, chosen = len(config.label_names), turn.attribute
        if chosen is None:
            chosen = tf.cast(0.999 * count * self._uniform(source[:, 0]), tf.int32)
        own = tf.one_hot(chosen, count)
        target = tf.where(source == UNSURE, source, self.flipped(source, chosen))
        # Of a face whose attribute is unknown, both states are all zeros and nothing is learned.
        before, after = (
            tf.concat([own * tf.cast(levels == state, "float32") for state in (0, 1)], 1)
            for levels in (source, target)
        )
        region = self.generator.region(own)
        features = self.generator.encode(images)
        edits = self.generator.decode(features, target - source, training=True).images

        jitter = 2 * self._uniform(images[:, :1, :1]) - 1
        shift = tf.cast(tf.round(_SHIFT * config.image_size * jitter[0, 0, 0, :2]), tf.int32)
        shown, edits_shown = (
            tf.roll(relit(each, jitter), shift, [1, 2]) for each in (images, edits)
        )
        seen, opinion = self.critic(shown), self.critic.opinion
        real, unedited = opinion(seen, before, region), opinion(seen, after, region)
        fake = opinion(self.critic(edits_shown), after, region)
        shortfall = tf.nn.relu(_MARGIN - fake.logits * (2 * target - 1)) * own
        drift = tf.abs(tf.sigmoid(fake.logits) - tf.sigmoid(tf.stop_gradient(real.logits)))
        area = 3 * tf.reduce_sum(region, [1, 2, 3]) + 1
        change = tf.reduce_sum(tf.abs(edits - images), [1, 2, 3]) / area
        # A smooth change costs little. Specks that only a classifier likes cost much.
        roughness = tf.image.total_variation(edits - images) / area
        terms = {
            "adversarial": tf.reduce_mean(fake.mean(lambda score: tf.nn.softplus(-score))),
            "classification": tf.reduce_mean(tf.reduce_sum(shortfall, 1)),
            "other_attributes": tf.reduce_mean(
                tf.reduce_sum(tf.where(target == source, drift, 0.0), 1)
            ),
            "change": tf.minimum(turn.progress / _SPARING_AFTER, 1.0) * tf.reduce_mean(change),
            "roughness": tf.reduce_mean(roughness),
            "real_or_edited": tf.reduce_mean(
                real.mean(lambda score: tf.nn.softplus(-score)) + fake.mean(tf.nn.softplus)
            ),
            "wrong_state": tf.reduce_mean(unedited.mean(tf.nn.softplus)),
            "critic_classification": cross_entropy(real.logits, source),
        }
        if not config.pretrained:
            few = slice(0, max(round(config.penalty_share * config.batch_size), 1))
            terms["gradient_penalty"] = self._steepness(shown[few], before[few], region[few])
        return terms

    def _steepness(self, images: tf.Tensor, state: tf.Tensor, region: tf.Tensor) -> tf.Tensor:
        """The R1 penalty of Mescheder et al. (2018): the squared slope at real faces."""
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(images)
            scores = self.critic.opinion(self.critic(images), state, region).mean()
        return tf.reduce_mean(tf.reduce_sum(tf.square(tape.gradient(scores, images)), [1, 2, 3]))
