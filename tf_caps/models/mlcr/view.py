"""One view of a face: a ResNet, and a linear classifier for each label."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_caps.backbones.resnet import ResNet
from tf_caps.layers.composite import Composite
from tf_caps.models.mlcr.config import MlcrConfig


class View(Composite):
    """Normalised images [B,S,S,3] to features [B,D], whose last is 1.

    Attributes:
        classifiers: [C,D], with the biases in the last column.
    """

    def __init__(self, config: MlcrConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        frozen = config.frozen_stages if config.pretrained else 0
        self.backbone = ResNet(config.depth, config.width, frozen, name="backbone")
        self.backbone.build((None, None, None, 3))
        size = 8 * config.width
        self.classifiers = self.add_weight(
            (len(config.label_names), size + 1),
            keras.initializers.RandomUniform(-(size**-0.5), size**-0.5),
            name="classifiers",
        )

    @property
    def is_new(self) -> bool:
        """Whether the backbone has neither been trained nor been given weights."""
        return bool(np.all(self.backbone.stem.normalization.moving_variance.numpy() == 1))

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        features = self.backbone(images, training=training)
        return tf.concat([features, tf.ones_like(features[:, :1])], axis=1)
