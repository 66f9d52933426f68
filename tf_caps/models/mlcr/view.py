"""One view of a face: its features, and a linear classifier for each label."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_caps.backbones.resnet import ResNet
from tf_caps.layers.composite import Composite
from tf_caps.models.mlcr.config import FrozenViews, ResNetViews

_WHOLE_EMPHASIS, _LENGTH = 2.0, 10.0


class View(Composite):
    """Normalised images [B,S,S,3] to features [B,D], whose last is 1.

    Attributes:
        classifiers: [C,D], with the biases in the last column.
    """

    def __init__(self, config: ResNetViews, **kwargs: Any) -> None:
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


class FrozenView(Composite):
    """A frozen backbone's features [B,rows,D,1] to one view's [B,F], whose last is constant.

    Both views get the rows for the whole face. They share out the cells like the squares of a
    chessboard, with the colours swapped at the second depth.
    """

    def __init__(
        self, config: FrozenViews, shape: tuple[int, int], number: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        depth, cell = np.divmod(np.arange(shape[0]), shape[0] // 2)
        takes_all = config.method in ("supervised", "mean_teacher")
        self.rows = np.flatnonzero((cell == 0) | ((cell + depth) % 2 == number) | takes_all)
        self.emphasis = np.where(cell[self.rows, None] == 0, _WHOLE_EMPHASIS, 1).astype("float32")
        own = (len(self.rows), shape[1])
        self.mean = self.add_weight(own, "zeros", trainable=False, name="mean")
        self.scale = self.add_weight(own, "ones", trainable=False, name="scale")
        size, start = math.prod(own), keras.initializers.RandomNormal(stddev=1e-3)
        self.classifiers = self.add_weight(
            (len(config.label_names), size + 1), start, name="classifiers"
        )

    @property
    def is_new(self) -> bool:
        return not self.mean.numpy().any()

    def start(self, features: np.ndarray, labels: np.ndarray) -> None:
        """On faces like these, the view will give a mean of 0 and a length near `_LENGTH`."""
        own = features[:, self.rows]
        self.mean.assign(own.mean(0))
        scale = self.emphasis / (own.std(0) + 1e-3)
        self.scale.assign(scale * _LENGTH / np.sqrt(own.shape[2] * np.sum(self.emphasis**2)))

    def call(self, features: tf.Tensor, training: bool = False) -> tf.Tensor:
        own = (tf.gather(features[..., 0], self.rows, axis=1) - self.mean) * self.scale
        flat = tf.reshape(own, [-1, self.classifiers.shape[1] - 1])
        return tf.concat([flat, tf.fill([tf.shape(flat)[0], 1], _LENGTH)], axis=1)
