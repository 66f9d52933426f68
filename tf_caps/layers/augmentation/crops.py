"""Random crops, mirroring and erasing, which leave the other pixels exactly as they are."""

from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.replicas import uniform_noise


class RandomCrop(Composite):
    """Cuts `margin` pixels off both sides of images [B,S,S,C]: at random in training, else evenly.

    Args:
        flip: mirrors half of the training images.
        erase: the side of a square that is set to 0 in each of them, as a fraction of theirs.
    """

    def __init__(self, margin: int, flip: bool = True, erase: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.margin = margin
        self.flip = flip
        self.erase = erase
        self.seeds = keras.random.SeedGenerator()

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        side = images.shape[1] - self.margin
        if not training:
            start = self.margin // 2
            return images[:, start : start + side, start : start + side]

        draws = uniform_noise(tf.repeat(images[:, 0, 0, :1], 5, 1), 0.5, self.seeds) + 0.5
        offsets, centers, mirror = tf.split(draws, [2, 2, 1], axis=1)
        offsets = tf.minimum(tf.cast(offsets * (self.margin + 1), tf.int32), self.margin)
        rows, columns = tf.unstack(offsets[..., None] + tf.range(side), axis=1)
        if self.flip:
            columns = tf.where(mirror < 0.5, columns[:, ::-1], columns)
        crops = tf.gather(tf.gather(images, rows, batch_dims=1), columns, axis=2, batch_dims=1)
        if self.erase:
            places = (tf.range(side, dtype=tf.float32) + 0.5) / side
            is_near = tf.abs(places - centers[..., None]) < self.erase / 2
            is_erased = is_near[:, 0, :, None, None] & is_near[:, 1, None, :, None]
            crops = tf.where(is_erased, 0.0, crops)
        return tf.ensure_shape(crops, [images.shape[0], side, side, images.shape[3]])
