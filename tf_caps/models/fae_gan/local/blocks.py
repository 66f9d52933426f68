"""The pieces that the generator and the critic share."""

import keras
import tensorflow as tf

from tf_caps.layers.feature_maps.convolution import Convolution

LEAK = 0.2


def he_convolution(channels: int, size: int, stride: int = 1, gain: float = 2.0) -> Convolution:
    start = keras.initializers.VarianceScaling(gain)
    return Convolution(channels, size, stride, kernel_initializer=start, name="convolve")


def standardized(maps: tf.Tensor) -> tf.Tensor:
    return maps * tf.math.rsqrt(tf.reduce_mean(tf.square(maps), [1, 2, 3], keepdims=True) + 1e-5)
