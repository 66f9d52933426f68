"""Keras's convolutions with "same" padding, kept fast on maps that are smaller than the kernel.

For those maps oneDNN has no AVX2 kernel for the weights' gradient, and its fallback is some
thirty times slower. Padding by hand gives the same numbers through the fast one.
"""

from typing import Any

import keras
import tensorflow as tf


class Convolution(keras.layers.Conv2D):
    def __init__(self, filters: int, size: int, stride: int = 1, **kwargs: Any) -> None:
        super().__init__(filters, size, stride, "same", **kwargs)

    def convolution_op(self, inputs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        size, stride, sides = self.kernel_size[0], self.strides[0], inputs.shape[1:3]
        if None in tuple(sides) or min(sides) >= size:
            return super().convolution_op(inputs, kernel)
        totals = [max(size - (side % stride or stride), 0) for side in sides]
        margins = [(total // 2, total - total // 2) for total in totals]
        return tf.nn.conv2d(tf.pad(inputs, [(0, 0), *margins, (0, 0)]), kernel, stride, "VALID")


class Doubling(keras.layers.Conv2DTranspose):
    """A transposed convolution of size 4 and stride 2."""

    def __init__(self, filters: int, **kwargs: Any) -> None:
        super().__init__(filters, 4, 2, "same", **kwargs)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        if tuple(inputs.shape[1:3]) != (1, 1):
            return super().call(inputs)
        # One pixel meets only the middle of the kernel.
        maps = tf.einsum("bi,hwoi->bhwo", inputs[:, 0, 0], self.kernel[1:3, 1:3])
        return self.activation(maps + self.bias if self.use_bias else maps)
