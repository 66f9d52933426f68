"""The network that makes a first guess, which the likelihood then judges and improves."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_caps.layers.capsules.dense import batch_norm
from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.batch_norm import FusedBatchNormalization
from tf_caps.models.gcae.config import GcaeConfig

_CONVOLUTIONS = ((24, 5), (48, 3), (96, 3))
_FEATURES = 192


class Guess(NamedTuple):
    """`latents` [B,K,L] for every kind, and `logits` [B,K] of which kinds are worth drawing."""

    latents: tf.Tensor
    logits: tf.Tensor


class Guesser(Composite):
    def __init__(self, config: GcaeConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        layers = [keras.Input(config.shape)]
        for depth, sizes in enumerate(_CONVOLUTIONS):
            layers += [
                keras.layers.Conv2D(*sizes, 2, "same", use_bias=False, name=f"convolution_{depth}"),
                FusedBatchNormalization(momentum=0.9, synchronized=True, name=f"norm_{depth}"),
                keras.layers.ReLU(),
            ]
        dense = keras.layers.Dense(_FEATURES, use_bias=False, name="dense")
        layers += [keras.layers.Flatten(), dense, batch_norm("last_norm"), keras.layers.ReLU()]
        self.network = keras.Sequential(layers, name="network")
        # Pose and tint mean the same to every kind, so a last, shared head adds to those.
        self.is_shared = np.arange(config.latent_size) >= config.code_size
        shape = (_FEATURES, config.num_clusters + 1, len(self.is_shared) + 1)
        small = keras.initializers.RandomNormal(stddev=0.02)
        self.heads = self.add_weight(shape, small, name="heads")

    def guess(self, views: tf.Tensor, training: bool = False) -> Guess:
        features = self.network(views, training=training)
        outputs = features @ tf.reshape(self.heads.value, [_FEATURES, -1])
        outputs = tf.reshape(outputs, [-1, *self.heads.shape[1:]])
        shared = outputs[:, -1:, :-1] * np.float32(self.is_shared)
        return Guess(outputs[:, :-1, :-1] + shared, outputs[:, :-1, -1])
