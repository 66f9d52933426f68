"""The classifier that scores edits. It learns from real faces alone, and no loss ever sees it."""

from typing import Any

import keras
import tensorflow as tf
from tqdm import tqdm

from tf_caps.data import Faces, index_batches
from tf_caps.data.batching import untuned
from tf_caps.layers.crops import RandomCrop
from tf_caps.models.fae_gan.blocks import Block, Head
from tf_caps.models.fae_gan.config import STAGES, EditorConfig
from tf_caps.models.fae_gan.losses import as_levels, cross_entropy

_BATCH_SIZE = 64
_WEIGHT_DECAY = 0.05
_SEED = 0  # not the run's, so that runs which differ in method or seed face the same judge


class Judge(keras.Layer):
    """Faces [B,S,S,3] in [0, 1] to the logits [B,C] of their attributes."""

    def __init__(self, config: EditorConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = [config.judge_width * 2**stage for stage in range(STAGES)]
        self.stages = [[Block(w, "batch", kernel=3, stride=1) for _ in range(2)] for w in widths]
        self.head = Head(2 * widths[-1], len(config.label_names), leak=0, name="head")
        self.built = True

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        maps = 2 * images - 1
        for first, second in self.stages:
            maps = second(first(maps, training=training), training=training)
            maps = tf.nn.max_pool2d(maps, 2, 2, "VALID")
        return self.head(maps)


def trained_judge(config: EditorConfig, faces: Faces) -> Judge:
    """A new judge after `judge_steps`, or `steps` if those are fewer. Sets the global seeds."""
    keras.utils.set_random_seed(_SEED)
    steps, margin = min(config.judge_steps, config.steps), config.image_size // 32
    judge, crop = Judge(config), RandomCrop(2 * margin)
    judge(tf.zeros((1, *config.shape)))
    rate = keras.optimizers.schedules.CosineDecay(config.judge_learning_rate, steps)
    optimizer = keras.optimizers.Adam(rate, weight_decay=_WEIGHT_DECAY)
    levels = as_levels(faces.labels)

    @tf.function(autograph=False)
    def learn(rows: tf.Tensor) -> None:
        border = [[0, 0], [margin, margin], [margin, margin], [0, 0]]
        images = crop(tf.pad(faces.images.gather(rows), border, "REFLECT"), training=True)
        with tf.GradientTape() as tape:
            loss = cross_entropy(judge(images, training=True), tf.gather(levels, rows))
        optimizer.apply(tape.gradient(loss, judge.trainable_weights))

    optimizer.build(judge.trainable_weights)
    batches = untuned(index_batches(len(faces), _BATCH_SIZE, _SEED).take(steps))
    for _, rows in tqdm(batches, "Training the judge", steps, leave=False, disable=None, delay=1):
        learn(rows)
    return judge
