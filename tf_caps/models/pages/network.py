"""The small network that reads a strip."""

from typing import Any

import keras
import tensorflow as tf

from tf_caps.documents.strips import HEIGHT
from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.batch_norm import FusedBatchNormalization

#: The columns of a strip for each *frame* of the network's answer.
STRIDE = 2
#: The columns of each row of a batch.
ROW = 256
# Channels, kernel and strides. Then the rows that are left become channels, for layers along it.
_ACROSS = ((24, 5, (2, STRIDE)), (48, 3, (2, 1)), (64, 3, (2, 1)))
_ALONG = ((160, 3), (160, 5), (160, 5))
_DROPOUT = 0.15


class LineNetwork(Composite):
    """Strips [B,HEIGHT,W] -> logits [B,W/STRIDE,outputs]. Output 0 stands for nothing."""

    def __init__(self, outputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.convolutions, self.norms = [], []
        rows, channels = HEIGHT, 1
        layers = [*_ACROSS, *((width, (1, side), (1, 1)) for width, side in _ALONG)]
        for depth, (width, kernel, strides) in enumerate(layers):
            if depth == len(_ACROSS):
                rows, channels = 1, rows * channels
            layer = keras.layers.Conv2D(
                width, kernel, strides, "same", use_bias=False, name=f"convolution_{depth}"
            )
            norm = FusedBatchNormalization(momentum=0.9, synchronized=True, name=f"norm_{depth}")
            layer.build((None, rows, None, channels))
            norm.build((None, None, None, width))
            self.convolutions.append(layer)
            self.norms.append(norm)
            rows, channels = -(-rows // strides[0]), width
        self.dropout = keras.layers.Dropout(_DROPOUT, name="dropout")
        self.head = keras.layers.Dense(outputs, name="head")
        self.head.build((None, None, channels))

    def call(self, strips: tf.Tensor, training: bool = False) -> tf.Tensor:
        maps = strips[..., None]
        for depth, (layer, norm) in enumerate(zip(self.convolutions, self.norms, strict=True)):
            if depth == len(_ACROSS):
                count, features = tf.shape(maps)[0], layer.kernel.shape[2]
                maps = tf.reshape(tf.transpose(maps, [0, 2, 1, 3]), [count, 1, -1, features])
            found = tf.nn.relu(norm(layer(maps), training=training))
            maps = maps + found if depth > len(_ACROSS) else found
        return self.head(self.dropout(maps[:, 0], training=training))
