"""A family that trains in milliseconds, yet has all that makes resuming and scaling hard.

It draws noise, normalises batches, has a term over the whole batch, and at its milestones it
changes both its weights and the pool that batches come from. After step 4 it sends its own
process the signal whose number is in TOY_SIGNAL.
"""

import os
import signal
from dataclasses import dataclass, replace
from typing import ClassVar

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from matplotlib.figure import Figure

from tf_caps.data import index_batches
from tf_caps.errors import UsageError
from tf_caps.layers.replicas import global_batch_size, global_sum, uniform_noise
from tf_caps.models.base import ConfiguredModel
from tf_caps.models.config import ImageConfig
from tf_caps.models.family import Curriculum, ImageFamily, Serving
from tf_caps.report import Picture, Report, Score

POOL_SIZE = 12


@dataclass(frozen=True, kw_only=True)
class ToyConfig(ImageConfig):
    steps: int = 8
    batch_size: int = 8
    width: int = 4
    learning_rate: float = 0.1
    milestones: tuple[int, ...] = (0, 4)
    bad_term_at: int = -1
    bad_gradient_at: int = -1


@dataclass(frozen=True)
class ToyPredictSettings:
    gain: float = -1.0

    def __post_init__(self):
        if self.gain == 0:
            raise UsageError("gain must not be 0.")


class ToyModel(ConfiguredModel[ToyConfig]):
    config_type = ToyConfig

    def __init__(self, config, **kwargs):
        super().__init__(config, **kwargs)
        self.encoder = keras.layers.Dense(config.width, use_bias=False)
        self.norm = keras.layers.BatchNormalization(momentum=0.5, synchronized=True)
        self.decoder = keras.layers.Dense(int(np.prod(config.shape)))
        self.seeds = keras.random.SeedGenerator(config.seed)
        self.center = self.add_weight((config.width,), "zeros", trainable=False, name="center")
        self(tf.zeros((2, *config.shape)))

    def call(self, images, training=False):
        flat = tf.reshape(images, [-1, self.decoder.units])
        code = self.norm(self.encoder(flat), training=training)
        if training:
            code += uniform_noise(code, 0.3, self.seeds)
        return {"code": code, "error": tf.reduce_mean((self.decoder(code) - flat) ** 2, axis=1)}

    def term_weights(self):
        return {"error": 1.0, "balance": 5.0}

    def unweighted_terms(self, batch, training):
        outputs = self(batch, training=training)
        shares = tf.nn.softmax(outputs["code"])
        usage = global_sum(tf.reduce_sum(shares, axis=0)) / global_batch_size(shares)
        balance, error = tf.reduce_sum(usage**2), tf.reduce_mean(outputs["error"])
        step = tf.cast(self.optimizer.iterations, tf.int32) + 1
        balance *= tf.where(step == self.config.bad_term_at, np.nan, 1.0)
        # The root of zero is finite and its slope is not.
        kink = tf.sqrt(0.0 * error + tf.where(step == self.config.bad_gradient_at, 0.0, 1.0))
        return {"error": error + kink, "balance": balance}

    def default_optimizer(self):
        return keras.optimizers.SGD(self.config.learning_rate, momentum=0.9)


class ToyCurriculum(Curriculum):
    def __init__(self, model, data):
        self.model, self.images = model, data.train.read(np.arange(len(data.train)))
        self.milestones = model.config.milestones
        self.state = {"pool": tf.Variable(tf.range(POOL_SIZE))}

    def batches(self, start):
        config = self.model.config
        pool = tf.gather(self.images, self.state["pool"])
        indices = index_batches(POOL_SIZE, config.batch_size, config.seed, start)
        return indices.map(lambda _, rows: tf.gather(pool, rows))

    def at_milestone(self, step):
        if step == 4 and (number := int(os.environ.get("TOY_SIGNAL", 0))):
            signal.raise_signal(number)
        hardest = tf.argsort(self.model(self.images)["error"])[-POOL_SIZE:]
        self.state["pool"].assign(hardest)
        self.model.decoder.kernel.assign(0.5 * self.model.decoder.kernel)


class ToyFamily(ImageFamily):
    presets: ClassVar = {"quick": ToyConfig(), "paper": replace(ToyConfig(), width=6, seed=7)}
    model_type = ToyModel
    predict_settings = ToyPredictSettings

    def curriculum(self, model, data):
        return ToyCurriculum(model, data)

    def finish(self, model, data):
        model.center.assign(tf.reduce_mean(model(_all(data.train))["code"], axis=0))

    def evaluate(self, model, data, split):
        images = _all(data.split(split))
        error = np.mean(model(images)["error"])
        return {"error": float(error), "split": split, "images": len(images)}

    def predict(self, model, request):
        gain = ToyPredictSettings(**request.settings).gain
        for names, images in request.image_batches(model.config.shape, batch_size=3):
            yield pd.DataFrame({"file": names, "score": gain * model(images)["error"]})

    def report(self, model, data, split, metrics):
        picture = Picture("blank", "Blank", "Nothing.", Figure(figsize=(1, 1)))
        score = Score("error", f"{metrics['error']:.4f}", "Mean squared error.")
        summary = f"A toy of {model.config.data}, scored on the {split} split of {data.name}."
        return Report("Toy", summary, [score], [picture])

    def serving(self, model):
        def predict(images):
            return {**model(images), "seen": images}

        spec = tf.TensorSpec((None, *model.config.shape), tf.float32, name="images")
        return Serving({"images": spec}, predict, lambda images: model(images), model.config.shape)


def _all(split):
    return split.read(np.arange(len(split)))
