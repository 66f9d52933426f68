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
from tf_caps.models.mlcr.regression import corrected_shares, held_out, regress

_FEATURES = 1.6  # for each label, which leaves the two views' classifiers room to differ
_LENGTH = 0.5  # of the frozen features, which sets the pace at which their view learns
_CELLS, _SHRUNK = 3, 0.8


class _Ending(Composite):
    """Anything [B,n] to features [B,D], whose last is constant.

    Attributes:
        classifiers: [C,D], with the biases in the last column.
    """

    def __init__(self, config: MixedViews, inputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        count = len(config.label_names)
        size = math.ceil(_FEATURES * count)
        self.projection = self.add_weight((inputs, size), "zeros", name="projection")
        self.classifiers = self.add_weight((count, size + 1), "orthogonal", name="classifiers")

    def _ended(self, described: tf.Tensor) -> tf.Tensor:
        flat = tf.reshape(described, [-1, self.projection.shape[0]])
        return tf.pad(flat @ self.projection, [[0, 0], [0, 1]], constant_values=1)


class FeatureView(_Ending):
    """Reads a frozen backbone's features [B,rows,width].

    Attributes:
        skill: [C], the share of each label's variance that it explains in new faces.
        correction: [C], how much commoner each is among all faces than among the labelled.
    """

    def __init__(self, config: MixedViews, shape: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(config, math.prod(shape), **kwargs)
        self.mean = self.add_weight(shape, "zeros", trainable=False, name="mean")
        self.scale = self.add_weight(shape, "ones", trainable=False, name="scale")
        count = len(config.label_names)
        self.skill = self.add_weight((count,), "zeros", trainable=False, name="skill")
        self.correction = self.add_weight((count,), "zeros", trainable=False, name="correction")
        size = math.prod(shape) + 1, count
        self.regression = self.add_weight(size, "zeros", trainable=False, name="regression")

    @property
    def is_new(self) -> bool:
        return not self.mean.numpy().any()

    def start(self, features: np.ndarray, labels: np.ndarray) -> None:
        """As a ridge regression from `features` [n,rows,width] to `labels` [n,C].

        On so few faces that beats descent, and it can teach from the first step.
        """
        self.mean.assign(mean := features.mean(0))
        self.scale.assign(scale := 1 / (features.std(0) + 1e-3) / features[0].size ** 0.5)
        seen, is_known = (features - mean) * scale, labels >= 0
        shares = label_shares(labels).clip(1e-3, 1 - 1e-3)
        wanted = labels - shares
        # The errors on faces left out give its scores the scale of a discriminant's logits.
        answers = held_out(seen, wanted, is_known)
        misses = is_known * (wanted - answers)
        errors = np.square(misses).sum(0) / np.maximum(is_known.sum(0), 1) + 5e-3
        explained = (1 - errors / (shares * (1 - shares))).clip(0)
        biases = logit(shares) - explained * (0.5 - shares) / errors
        self.skill.assign(explained)
        self.correction.assign(corrected_shares(answers, labels) - label_shares(labels))
        slopes = regress(seen, wanted, is_known) / np.float32(errors * _LENGTH)
        classifiers = self.classifiers.numpy()[:, :-1]
        self.regression.assign(np.vstack([slopes, biases]))
        self.projection.assign(slopes @ np.linalg.pinv(classifiers).T)
        self.classifiers.assign(np.column_stack([classifiers, biases]))

    def regressed(self, features: tf.Tensor) -> tf.Tensor:
        """The logits [B,C] with which it started."""
        return self._seen(features) @ self.regression[:-1] + self.regression[-1]

    def call(self, features: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self._ended(self._seen(features))

    def _seen(self, features: tf.Tensor) -> tf.Tensor:
        scaled = (features - self.mean) * (_LENGTH * self.scale)
        return tf.reshape(scaled, [-1, self.projection.shape[0]])


def drift(logits: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
    """How far `logits` [B,C] are from those at the `start`, as a divergence."""
    entropies = (
        tf.nn.sigmoid_cross_entropy_with_logits(tf.sigmoid(start), x) for x in (logits, start)
    )
    return tf.reduce_mean(tf.subtract(*entropies))


class GridView(_Ending):
    """Reads normalised images [B,S,S,3] with three stages of a ResNet, in a grid of cells.

    Aligned faces have each part in its place, which a mean over the picture would forget.
    """

    def __init__(self, config: MixedViews, **kwargs: Any) -> None:
        super().__init__(config, _CELLS**2 * 4 * config.width, **kwargs)
        frozen = config.frozen_stages if config.pretrained else 0
        blocks = sum(BLOCKS[config.depth][:3])
        self.backbone = ResNet(config.depth, config.width, frozen, blocks, name="backbone")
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
