"""The pieces that its networks share."""

import keras
import tensorflow as tf

from tf_caps.backbones.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN
from tf_caps.backbones.resnet import ResNet
from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.convolution import Convolution
from tf_caps.models.fae_gan.blocks import rectify

LEAK = 0.2


class Features(Composite):
    """Images [B,h,w,3] to the frozen maps of a ResNet-18, at a 4th and an 8th of the side."""

    def __init__(self) -> None:
        super().__init__(name="features")
        self.resnet = ResNet(18, frozen_stages=4, num_blocks=4, name="resnet")
        self.resnet.build((None, None, None, 3))

    def call(self, images: tf.Tensor) -> list[tf.Tensor]:
        return self.resnet.maps(((images + 1) / 2 - IMAGENET_MEAN) / IMAGENET_DEVIATION)[1::2]


def he_convolution(channels: int, size: int, stride: int = 1, gain: float = 2.0) -> Convolution:
    start = keras.initializers.VarianceScaling(gain)
    return Convolution(channels, size, stride, kernel_initializer=start, name="convolve")


def leaky(values: tf.Tensor) -> tf.Tensor:
    return tf.nn.leaky_relu(values, LEAK)


def leaky_after_bias(values: tf.Tensor) -> tf.Tensor:
    return rectify(values, LEAK)


def standardized(maps: tf.Tensor) -> tf.Tensor:
    return maps * tf.math.rsqrt(tf.reduce_mean(tf.square(maps), [1, 2, 3], keepdims=True) + 1e-5)


def sized(maps: tf.Tensor, side: int) -> tf.Tensor:
    return tf.image.resize(maps, (side, side))


def doubled(maps: tf.Tensor) -> tf.Tensor:
    """Bilinear, since a transposed convolution leaves a grid."""
    return tf.image.resize(maps, [2 * side for side in maps.shape[1:3]])


def halved(maps: tf.Tensor) -> tf.Tensor:
    return tf.nn.avg_pool2d(maps, 2, 2, "VALID")


def blurred(maps: tf.Tensor, side: int) -> tf.Tensor:
    return tf.nn.avg_pool2d(maps, side, 1, "SAME")


def mean_within(maps: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """[B,c] of `maps` [B,h,w,c], with `weights` [B,h,w,1]."""
    return tf.reduce_sum(maps * weights, [1, 2]) / (tf.reduce_sum(weights, [1, 2]) + 1e-3)


def own_map(maps: tf.Tensor, own: tf.Tensor) -> tf.Tensor:
    """[B,h,w,1] of `maps` [B,h,w,C], for the attribute that each face marks as its `own` [B,C]."""
    return tf.reduce_sum(maps * own[:, None, None], 3, keepdims=True)
