"""Measures how strongly an attribute shows in its hole."""

from typing import Any

import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.models.fae_gan.photographic.blocks import mean_within
from tf_caps.models.fae_gan.photographic.moulds import VEIL

_CELL = 4  # pixels; with finer weights it would learn its faces by heart


class Gauge(Composite):
    """A linear estimate of a label from the shades and edges in its hole.

    A label covers stubble and a full moustache alike, and a drawing for the label alone is their
    faint mean. The inpainter is told this estimate too, which reaches 0 or 1 only in clear cases.
    """

    def __init__(self, count: int, window: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        cells = [side // _CELL for side in window]
        self.slopes = self.add_weight((count, *cells, 3), "zeros", name="slopes")
        self.offsets = self.add_weight((count, 1), "zeros", name="offsets")
        self.gaps = self.add_weight((count,), "zeros", name="gaps")

    def call(self, windows: tf.Tensor, holes: tf.Tensor, own: tf.Tensor) -> tf.Tensor:
        """[B,1] for `windows` [B,h,w,3], their `holes` [B,h,w,1] and `own` attributes [B,C]."""
        shade = tf.math.log(tf.reduce_mean(windows + 1, 3, keepdims=True) / 2 + 2 * VEIL)
        shade -= mean_within(shade, holes)[:, None, None]
        signs = tf.concat([shade, *(2 * tf.abs(x) for x in tf.image.image_gradients(shade))], 3)
        signs = tf.nn.avg_pool2d(holes * tf.tanh(signs), _CELL, _CELL, "VALID")
        weighed = tf.reduce_sum(signs * tf.tensordot(own, self.slopes, 1), [1, 2, 3])
        return 0.5 + weighed[:, None] + 4 * own @ self.offsets

    def usual(self, own: tf.Tensor, levels: tf.Tensor) -> tf.Tensor:
        """[B,1], the mean estimate for faces with these `levels` [B,C]."""
        return 0.5 + tf.matmul(own * (levels - 0.5), 4 * self.gaps[:, None])

    def error(self, degree: tf.Tensor, own: tf.Tensor, levels: tf.Tensor) -> tf.Tensor:
        """Of the estimates `degree` [B,1], and of the usual ones."""
        unusual = tf.stop_gradient(degree) - self.usual(own, levels)
        return tf.reduce_mean(tf.reduce_sum(own * ((degree - levels) ** 2 + unusual**2), 1))
