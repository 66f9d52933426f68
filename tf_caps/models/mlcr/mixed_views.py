"""Two views of different kinds, which can teach each other.

Each ends in features of one size, so that `L_mv` and the GCN apply to their classifiers.
"""

import math
from typing import Any

import numpy as np
import tensorflow as tf
from scipy.special import logit

from tf_caps.backbones.resnet import BLOCKS, ResNet
from tf_caps.layers.composite import Composite
from tf_caps.models.mlcr.config import MixedViews
from tf_caps.models.mlcr.pseudo_labels import label_shares

_FEATURES = 64
_LENGTH = 0.5  # of the frozen features, which sets the pace at which their view learns
_RIDGE = 1.2  # of their squared length
_CELLS, _SHRUNK = 3, 0.8


class _Ending(Composite):
    """Anything [B,n] to features [B,D], whose last is constant.

    Attributes:
        classifiers: [C,D], with the biases in the last column.
    """

    def __init__(self, config: MixedViews, inputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        count = len(config.label_names)
        size = max(_FEATURES, count)
        self.projection = self.add_weight((inputs, size), "zeros", name="projection")
        self.classifiers = self.add_weight((count, size + 1), "orthogonal", name="classifiers")

    def _ended(self, described: tf.Tensor) -> tf.Tensor:
        flat = tf.reshape(described, [-1, self.projection.shape[0]])
        return tf.pad(flat @ self.projection, [[0, 0], [0, 1]], constant_values=1)


class FeatureView(_Ending):
    """Reads a frozen backbone's features [B,rows,width].

    Attributes:
        skill: [C], the share of each label's variance that it explains in new faces.
    """

    def __init__(self, config: MixedViews, shape: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(config, math.prod(shape), **kwargs)
        self.mean = self.add_weight(shape, "zeros", trainable=False, name="mean")
        self.scale = self.add_weight(shape, "ones", trainable=False, name="scale")
        count = len(config.label_names)
        self.skill = self.add_weight((count,), "zeros", trainable=False, name="skill")
        size = math.prod(shape) + 1, count
        self.regression = self.add_weight(size, "zeros", trainable=False, name="regression")

    @property
    def is_new(self) -> bool:
        return not self.mean.numpy().any()

    def start(self, features: np.ndarray, labels: np.ndarray) -> None:
        """As a ridge regression from `features` [n,rows,width] to `labels` [n,C].

        On so few faces that beats descent, and it can teach from the first step.
        """
        mean, scale = features.mean(0), _LENGTH / (features.std(0) + 1e-3) / features[0].size ** 0.5
        seen = ((features - mean) * scale).reshape(len(features), -1)
        shares = label_shares(labels).clip(1e-3, 1 - 1e-3)
        wanted = np.where(labels >= 0, labels - shares, 0)
        inverse = np.linalg.inv(seen @ seen.T + _RIDGE * _LENGTH**2 * np.eye(len(seen)))
        duals = inverse @ wanted
        # The errors on faces left out in turn give its scores the scale of a discriminant's logits.
        errors = np.mean((duals / np.diag(inverse)[:, None]) ** 2, 0) + 5e-3
        explained = (1 - errors / (shares * (1 - shares))).clip(0)
        biases = logit(shares) - explained * (0.5 - shares) / errors
        self.mean.assign(mean)
        self.scale.assign(scale)
        self.skill.assign(explained)
        slopes, classifiers = seen.T @ np.float32(duals / errors), self.classifiers.numpy()[:, :-1]
        self.regression.assign(np.vstack([slopes, biases]))
        self.projection.assign(slopes @ np.linalg.pinv(classifiers).T)
        self.classifiers.assign(np.column_stack([classifiers, biases]))

    def drift(self, features: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """How far its `logits` [B,C] are from the regression's, as a divergence."""
        seen = tf.reshape((features - self.mean) * self.scale, [-1, self.projection.shape[0]])
        first = seen @ self.regression[:-1] + self.regression[-1]
        entropies = (
            tf.nn.sigmoid_cross_entropy_with_logits(tf.sigmoid(first), x) for x in (logits, first)
        )
        return tf.reduce_mean(tf.subtract(*entropies))

    def call(self, features: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self._ended((features - self.mean) * self.scale)


class GridView(_Ending):
    """Reads normalised images [B,S,S,3] with three stages of a ResNet, in a grid of cells.

    Aligned faces have each part in its place, which a mean over the picture would forget.
    """

    def __init__(self, config: MixedViews, **kwargs: Any) -> None:
        super().__init__(config, _CELLS**2 * 4 * config.width, **kwargs)
        frozen = config.frozen_stages if config.pretrained else 0
        self.backbone = ResNet(config.depth, config.width, frozen, name="backbone")
        self.backbone.blocks = self.backbone.blocks[: sum(BLOCKS[config.depth][:3])]
        self.backbone.build((None, None, None, 3))
        self.is_symmetric = config.flip
        self.cell = max(round(_SHRUNK * (config.image_size - config.crop_margin) / 16 / _CELLS), 1)

    @property
    def is_new(self) -> bool:
        return not self.projection.numpy().any()

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        images = tf.image.resize(images, [16 * _CELLS * self.cell] * 2)
        sides = [images, images[:, :, ::-1]][: 1 + (self.is_symmetric and not training)]
        maps = tf.reduce_mean([self.backbone.maps(each, training)[-1] for each in sides], 0)
        return self._ended(tf.nn.avg_pool2d(maps, self.cell, self.cell, "VALID"))
