"""The classifier that scores edits. It learns from real faces alone, and no loss ever sees it."""

from typing import Any

import tensorflow as tf

from tf_caps.data import Faces, index_batches
from tf_caps.layers.augmentation.crops import RandomCrop
from tf_caps.layers.composite import Composite
from tf_caps.models.auxiliary import train_helper
from tf_caps.models.fae_gan.blocks import Block, Head
from tf_caps.models.fae_gan.config import STAGES, MethodConfig
from tf_caps.models.fae_gan.losses import as_levels, cross_entropy
from tf_caps.models.seeding import seeded

_BATCH_SIZE = 64
_WEIGHT_DECAY = 0.05
_SEED = 0  # not the run's, so that runs which differ in method or seed face the same judge


class Judge(Composite):
    """Faces [B,S,S,3] in [0, 1] to the logits [B,C] of their attributes."""

    def __init__(self, config: MethodConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.side = config.judged_side
        widths = [config.judge_width * 2**stage for stage in range(STAGES)]
        self.stages = [[Block(w, "batch", kernel=3, stride=1) for _ in range(2)] for w in widths]
        self.head = Head(2 * widths[-1], len(config.label_names), leak=0, name="head")

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.head(self._maps(images, training)[-1])

    def inspect(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits, and the mean and peak of each early feature [B,F], which show texture."""
        maps = self._maps(images, False)
        signs = [
            pool(each, [1, 2]) for each in maps[:3] for pool in (tf.reduce_mean, tf.reduce_max)
        ]
        return self.head(maps[-1]), tf.concat(signs, 1)

    def _maps(self, images: tf.Tensor, training: bool) -> list[tf.Tensor]:
        maps = [2 * shrunk(images, self.side) - 1]
        for first, second in self.stages:
            features = second(first(maps[-1], training=training), training=training)
            maps.append(tf.nn.max_pool2d(features, 2, 2, "VALID"))
        return maps[1:]


def shrunk(images: tf.Tensor, side: int) -> tf.Tensor:
    """To `side` at most."""
    if images.shape[1] <= side:
        return images
    cell = images.shape[1] // side
    return tf.image.resize(tf.nn.avg_pool2d(images, cell, cell, "VALID"), [side, side])


def trained_judge(
    config: MethodConfig, faces: Faces, steps: int, start: Judge | None = None
) -> Judge:
    """A new judge, or a copy of `start`, after `steps`, or `judge_steps` if those are fewer."""
    steps, side = min(config.judge_steps, steps), min(config.image_size, config.judged_side)
    margin = side // 32
    with seeded(_SEED):
        judge, crop = Judge(config), RandomCrop(2 * margin)
        judge(tf.zeros((1, *config.shape)))
    if start is not None:
        judge.set_weights(start.get_weights())
    levels, border = as_levels(faces.labels), [[0, 0], [margin, margin], [margin, margin], [0, 0]]

    def loss(_: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        images = shrunk(faces.images.gather(rows), side)
        images = crop(tf.pad(images, border, "REFLECT"), training=True)
        return cross_entropy(judge(images, training=True), tf.gather(levels, rows))

    batches, rate = index_batches(len(faces), _BATCH_SIZE, _SEED), config.judge_learning_rate
    train_helper("Training the judge", judge, loss, batches, steps, rate, _WEIGHT_DECAY)
    return judge
