"""The generator."""

from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.attention_norm import AttentionNormalization
from tf_caps.models.fae_gan.blocks import rectify
from tf_caps.models.fae_gan.colour import as_coloured
from tf_caps.models.fae_gan.game import Decoded
from tf_caps.models.fae_gan.local.config import LocalConfig
from tf_caps.models.fae_gan.photographic.blocks import LEAK, doubled, he_convolution, standardized

_STAGES = 4
# Each change has a learned map at the first stages, which learns this many times faster.
_MAPPED_STAGES, _MAP_GAIN = 3, 10.0
_MASK_LIMIT = 4.0  # on its logit: a mask that once shut would never open again
# Skin and hair differ along this hue, which is the only one that an edit can add.
_WARM = (0.3, -0.03, -0.27)
_SQUEEZE = 0.97  # keeps black and white within reach of atanh


class _Stage(Composite):
    """A convolution whose output the wished changes [B,2C] scale and shift."""

    def __init__(self, channels: int, changes: int, map_side: int | None) -> None:
        super().__init__(name="stage")
        self.convolve = he_convolution(channels, 3)
        start = keras.initializers.RandomNormal(stddev=0.3)
        self.styles = self.add_weight((changes, 2 * channels), start, name="styles")
        self.maps = None
        if map_side:
            self.maps = self.add_weight(
                (changes, map_side, map_side, channels), "zeros", name="maps"
            )

    def call(self, maps: tf.Tensor, changes: tf.Tensor) -> tf.Tensor:
        gain, shift = tf.split(tf.matmul(changes, self.styles)[:, None, None], 2, -1)
        if self.maps is not None:
            shift += tf.tensordot(_MAP_GAIN * changes, self.maps, 1)
        return rectify(standardized(self.convolve(maps)) * (1 + gain) + shift, LEAK)


class LocalGenerator(Composite):
    """Draws new pixels and a mask, and blends them into the face inside the changes' regions.

    Attributes:
        regions: [C,S,S]. No pixel changes where they are 0.
    """

    def __init__(self, config: LocalConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        side, count = config.image_size, len(config.label_names)
        self.regions = self.add_weight((count, side, side), "ones", trainable=False, name="regions")
        self.down = [he_convolution(config.width * times, 4, 2) for times in (1, 2, 4, 6)]
        self.up = [
            _Stage(
                config.decoder_width * (_STAGES - depth),
                2 * count,
                side >> (_STAGES - depth) if depth < _MAPPED_STAGES else None,
            )
            for depth in range(_STAGES)
        ]
        self.has_one_hue = not config.pretrained  # only a pretrained critic notices blotches
        self.has_skips = config.skips != "none"
        settings: Any = config.attention_width, "layer", config.attention_gate
        attended = (_STAGES - 1) * (config.skips == "attention")
        self.attend = [AttentionNormalization(*settings, name="attend") for _ in range(attended)]
        self.to_pixels = he_convolution(4, 3, gain=0.02)

    def encode(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        features = [images]
        for convolve in self.down:
            features.append(rectify(standardized(convolve(features[-1])), LEAK))
        return features

    def decode(self, features: list[tf.Tensor], code: tf.Tensor, training: bool = False) -> Decoded:
        """`code` [B,C] is 1 to add an attribute and -1 to remove it. Less gives a part of that."""
        images, strength = features[0], tf.reduce_max(tf.abs(code), 1, keepdims=True)
        code = code / tf.maximum(strength, 1e-6)
        changes = tf.nn.relu(tf.concat([code, -code], 1))
        maps, attention = self.up[0](features[-1], changes), []
        for depth, stage in enumerate(self.up[1:]):
            maps, skip = doubled(maps), features[-2 - depth]
            if self.attend:
                skip, weights = self.attend[depth](skip, maps, return_attention=True)
                attention.append(weights)
            maps = stage(tf.concat([maps, skip], -1) if self.has_skips else maps, changes)
        drawn = self.to_pixels(tf.concat([doubled(maps), images], -1))
        mask, fading, light, warmth = tf.split(drawn, 4, -1)
        region = self.region(code)
        if self.has_one_hue:
            total = tf.reduce_sum(region, [1, 2], keepdims=True) + 1e-3
            warmth = tf.reduce_sum(warmth * region, [1, 2], keepdims=True) / total
        paint = light + (0.45 + 0.55 * tf.tanh(warmth)) * _WARM
        # What does not fade keeps its texture under a new colour, as hair must.
        squeezed = _SQUEEZE * tf.clip_by_value(images, -1, 1)
        kept = tf.math.log((1 + squeezed) / (1 - squeezed)) / 2 * tf.sigmoid(1 - fading)  # atanh
        mask = tf.sigmoid(_MASK_LIMIT * tf.tanh(mask / _MASK_LIMIT)) * region
        change = mask * strength[:, None, None] * (tf.tanh(kept + paint) / _SQUEEZE - images)
        if not training:
            return Decoded(tf.clip_by_value(images + as_coloured(change, images), -1, 1), attention)
        return Decoded(images + change, attention)

    def region(self, code: tf.Tensor) -> tf.Tensor:
        """[B,S,S,1]: the union of the regions of the attributes that `code` [B,C] changes."""
        return tf.minimum(tf.tensordot(tf.sign(tf.abs(code)), self.regions, 1), 1.0)[..., None]
