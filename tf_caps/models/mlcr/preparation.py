"""From pixels to what a view is shown."""

from typing import Any

import tensorflow as tf

from tf_caps.backbones.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN
from tf_caps.layers.augmentation.crops import RandomCrop
from tf_caps.layers.augmentation.views import RandomView
from tf_caps.layers.composite import Composite
from tf_caps.models.mlcr.config import ResNetViews

# Of aligned faces, as in the authors' code.
_FACE_MEAN = (0.5355, 0.4249, 0.3801)
_FACE_DEVIATION = (0.2832, 0.2578, 0.2548)


class Preparation(Composite):
    """Normalises and crops faces [B,S,S,3] in [0, 1], and in training augments them."""

    def __init__(self, config: ResNetViews, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean = IMAGENET_MEAN if config.pretrained else _FACE_MEAN
        self.deviation = IMAGENET_DEVIATION if config.pretrained else _FACE_DEVIATION
        self.strength = config.distortion
        self.distort = RandomView(
            rotation=10, zoom=0.1, shear=0.05, shift=0.03, contrast=0.15, name="distort"
        )
        self.crop = RandomCrop(config.crop_margin, config.flip, config.erase, name="crop")

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        if training:
            images = self.distort(images, strength=self.strength)
        normalized = (images - tf.constant(self.mean)) / tf.constant(self.deviation)
        return self.crop(normalized, training=training)
