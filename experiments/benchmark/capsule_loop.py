"""A transforming auto-encoder's step, against a loop that runs each capsule in turn."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import tensorflow as tf

from experiments.benchmark.comparison import Version, compare, require_agreement
from experiments.benchmark.table import Table
from tf_caps.models.transforming_ae.config import PRESETS
from tf_caps.models.transforming_ae.model import TransformingAutoencoder
from tf_caps.models.transforming_ae.pairs import Tensors, make_pairs


def measure(small: bool) -> Table:
    config = replace(PRESETS["paper"], image_shape=(28, 28, 1), initializer="spread")
    if small:
        config = replace(config, num_capsules=2, batch_size=4)
    model = TransformingAutoencoder(config)
    images = tf.random.stateless_uniform((config.batch_size, *config.shape), (0, 0))
    batch = make_pairs(model.variant, images, tf.constant([0, 1]))
    by_capsule = zip(*model.capsules.get_weights(), strict=True)
    capsules = [[tf.Variable(weight) for weight in own] for own in by_capsule]

    batched = _step(lambda b: model.loss_terms(b, True)["loss"], model.trainable_weights, batch)
    looped = _step(lambda b: _loss_by_loop(capsules, b), capsules, batch)
    stacked = [np.stack(each) for each in zip(*looped(), strict=True)]
    require_agreement({"batched": batched(), "loop": stacked}, tolerance=1e-3)
    description = (
        f"{config.num_capsules} capsules, batch {config.batch_size}, 28x28, translation: the loss "
        "and every gradient, without the optimiser. Each version is traced as one graph."
    )
    rows = compare({"batched": batched, "loop over capsules": looped}, small)
    return Table("Transforming auto-encoder step", description, rows)


def _step(loss_of: Callable[[Tensors], tf.Tensor], weights: list, batch: Tensors) -> Version:
    @tf.function(autograph=False)
    def gradients(batch: Tensors) -> list:
        with tf.GradientTape() as tape:
            loss = loss_of(batch)
        return tape.gradient(loss, weights)

    return lambda: gradients(batch)


def _loss_by_loop(capsules: list[list[tf.Variable]], batch: Tensors) -> tf.Tensor:
    count = batch["images"].shape[0]
    images, targets = (tf.reshape(batch[key], [count, -1]) for key in ("images", "targets"))
    drawn = []
    for read, read_bias, head, head_bias, generate, generate_bias, draw, draw_bias in capsules:
        seen = tf.sigmoid(tf.matmul(images, read, transpose_b=True) + read_bias)
        presence, pose = tf.split(seen @ head + head_bias, [1, 2], 1)
        units = tf.sigmoid((pose + batch["transforms"]) @ generate + generate_bias)
        drawn.append(tf.sigmoid(presence) * (units @ draw + draw_bias))
    return tf.reduce_sum(tf.square(tf.sigmoid(tf.add_n(drawn)) - targets)) / count
