"""Generators. Each encodes images [B,S,S,3] in [-1, 1], then decodes them under a code [B,C]."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.attention_norm import AttentionNormalization
from tf_caps.models.fae_gan.blocks import Block, Head, Pyramid, with_code
from tf_caps.models.fae_gan.config import STAGES, EditorConfig


class Decoded(NamedTuple):
    """`images` [B,S,S,3], and the attention [B,h,w,c] of each skip that has any, smallest first."""

    images: tf.Tensor
    attention: Sequence[tf.Tensor] = ()


class Decoder(Composite):
    """Five transposed convolutions from the last of an encoder's maps, with the method's skips."""

    def __init__(self, config: EditorConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        is_fae_gan = config.method == "fae_gan"
        norm = config.decoder_norm if is_fae_gan else "batch"
        widths = config.widths(config.decoder_width, STAGES - 1)
        self.stages = [Block(width, norm, stride=-2) for width in reversed(widths)]
        self.to_pixels = keras.layers.Conv2DTranspose(
            3, 4, 2, "same", activation="tanh", name="to_pixels"
        )
        # How many stages are followed by a skip, and how many by the code.
        self.skips, self.coded = {
            "fae_gan": (0 if config.skips == "none" else 4, 4),
            "attgan": (1, 1),
            "fader": (0, 4),
            "icgan": (0, 0),
        }[config.method]
        settings = config.attention_width, config.attention_statistics, config.attention_gate
        attended = self.skips if is_fae_gan and config.skips == "attention" else 0
        self.attend = [AttentionNormalization(*settings, name="attend") for _ in range(attended)]

    def call(
        self, features: Sequence[tf.Tensor], code: tf.Tensor, training: bool = False
    ) -> Decoded:
        maps, attention = with_code(features[-1:], code), []
        for depth, stage in enumerate(self.stages):
            parts = [stage(maps, training=training)]
            if depth < self.skips:
                skip = features[-2 - depth]
                if self.attend:
                    skip, weights = self.attend[depth](
                        skip, with_code(parts, code), training=training, return_attention=True
                    )
                    attention.append(weights)
                parts.append(skip)
            maps = with_code(parts, code) if depth < self.coded else parts[0]
        return Decoded(self.to_pixels(maps), attention)


class Generator(Composite):
    """The encoder and decoder of FAE-GAN, AttGAN and Fader Networks."""

    def __init__(self, config: EditorConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.encoder = Pyramid(
            config.image_size, config.widths(config.width), "batch", name="encoder"
        )
        self.decoder = Decoder(config, name="decoder")

    def encode(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        return self.encoder(images, training=training)

    def decode(self, features: list[tf.Tensor], code: tf.Tensor, training: bool = False) -> Decoded:
        return self.decoder(features, code, training=training)


class StarGenerator(Composite):
    """StarGAN's generator. The code joins the pixels, so nothing can be encoded ahead of it."""

    def __init__(self, config: EditorConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        first, second, third = config.widths(config.width, 3)
        self.down = [Block(first, "instance", kernel=7, stride=1, name="down")]
        self.down += [Block(width, "instance", name="down") for width in (second, third)]
        self.residuals = [
            [
                Block(third, "instance", leak, kernel=3, stride=1, name="residual_block")
                for leak in (0, 1)
            ]
            for _ in range(config.residual_blocks)
        ]
        self.up = [Block(width, "instance", stride=-2, name="up") for width in (second, first)]
        self.to_pixels = keras.layers.Conv2D(
            3, 7, 1, "same", activation="tanh", use_bias=False, name="to_pixels"
        )

    def encode(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        return [images]

    def decode(self, features: list[tf.Tensor], code: tf.Tensor, training: bool = False) -> Decoded:
        maps = with_code(features, code)
        for block in self.down:
            maps = block(maps)
        for first, second in self.residuals:
            maps += second(first(maps))
        for block in self.up:
            maps = block(maps)
        return Decoded(self.to_pixels(maps))


class NoiseGenerator(Composite):
    """IcGAN's conditional DCGAN, and the encoder that finds the noise behind an image."""

    def __init__(self, config: EditorConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.encoder = Regressor(config, config.noise_size, name="encoder")
        side, channels = config.image_size >> STAGES, config.widths(config.width)[-1]
        self.first_shape = (side, side, channels)
        self.project = keras.layers.Dense(side * side * channels, "relu", name="project")
        self.decoder = Decoder(config, name="decoder")

    def encode(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        return [self.encoder(images, training=training)]

    def decode(self, features: list[tf.Tensor], code: tf.Tensor, training: bool = False) -> Decoded:
        maps = tf.reshape(self.project(tf.concat([*features, code], 1)), [-1, *self.first_shape])
        return self.decoder([maps], code, training=training)


class Regressor(Composite):
    """Images [B,S,S,3] to [B,outputs]."""

    def __init__(self, config: EditorConfig, outputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = config.widths(config.width)
        self.pyramid = Pyramid(config.image_size, widths, "batch", name="pyramid")
        self.head = Head(4 * widths[-1], outputs, name="head")

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.head(self.pyramid(images, training=training)[-1])
