"""A face's features and its pixels as one flat "image", so that batches and pools hold both."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_caps.data import Split


class _SideBySide:
    def __init__(self, splits: Sequence[Split]) -> None:
        self.splits = splits
        self.shape = len(splits[0]), sum(math.prod(each.image_shape) for each in splits), 1, 1

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        parts = [each.read(rows).reshape(len(rows), -1, 1, 1) for each in self.splits]
        return np.concatenate(parts, 1)


def packed_split(features: Split, faces: Split) -> Split:
    return Split(_SideBySide([features, faces]), np.arange(len(faces)), faces.names, faces.labels)


def packed(features: tf.Tensor, faces: tf.Tensor) -> tf.Tensor:
    flat = [tf.reshape(x, [-1, x.shape[1:].num_elements(), 1, 1]) for x in (features, faces)]
    return tf.concat(flat, 1)


def unpacked(inputs: tf.Tensor, *shapes: tuple[int, ...]) -> list[tf.Tensor]:
    parts = tf.split(inputs, list(map(math.prod, shapes)), 1)
    return [tf.reshape(part, [-1, *shape]) for part, shape in zip(parts, shapes, strict=True)]
