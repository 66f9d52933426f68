"""The networks of several methods. Images are [B,S,S,3] in [-1, 1], and codes are [B,C]."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.attention_norm import AttentionNormalization
from tf_caps.models.fae_gan.blocks import Block, Norm
from tf_caps.models.fae_gan.game import Decoded
from tf_caps.models.fae_gan.redrawing.base import RedrawingConfig


class Pyramid(Composite):
    """Halves maps of `side` once for each of `widths`, and returns the maps of every stage."""

    def __init__(
        self, side: int, widths: Sequence[int], norm: Norm, leak: float = 0.2, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.stages = []
        for width in widths:
            side //= 2
            # Instance norm would erase a map of one pixel.
            own: Norm = "none" if norm == "instance" and side <= 1 else norm
            self.stages.append(Block(width, own, leak))

    def call(self, maps: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        found = [maps]
        for stage in self.stages:
            found.append(stage(found[-1], training=training))
        return found[1:]


class Decoder(Composite):
    """Five transposed convolutions from the last of an encoder's maps.

    Args:
        widths: of the five stages of an encoder. The decoder climbs back up the first four.
        skips: how many stages are followed by the encoder's map of their size.
        coded: how many are followed by the code.
        attention: the arguments of an `AttentionNormalization` on each skip, if there is one.
    """

    def __init__(
        self,
        widths: Sequence[int],
        skips: int = 0,
        coded: int = 0,
        norm: Norm = "batch",
        attention: Sequence[Any] = (),
    ) -> None:
        super().__init__(name="decoder")
        self.skips, self.coded = skips, coded
        self.stages = [Block(width, norm, stride=-2) for width in reversed(widths[:-1])]
        self.to_pixels = keras.layers.Conv2DTranspose(
            3, 4, 2, "same", activation="tanh", name="to_pixels"
        )
        attended = skips if attention else 0
        self.attend = [AttentionNormalization(*attention, name="attend") for _ in range(attended)]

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
    """An encoder, and a `Decoder` that has this `layout`."""

    def __init__(self, config: RedrawingConfig, decoder_width: int, **layout: Any) -> None:
        super().__init__(name="generator")
        widths = config.widths(config.width)
        self.encoder = Pyramid(config.image_size, widths, "batch", name="encoder")
        self.decoder = Decoder(config.widths(decoder_width), **layout)

    def encode(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        return self.encoder(images, training=training)

    def decode(self, features: list[tf.Tensor], code: tf.Tensor, training: bool = False) -> Decoded:
        return self.decoder(features, code, training=training)


def with_code(maps: Sequence[tf.Tensor], code: tf.Tensor) -> tf.Tensor:
    """`maps`, each [B,H,W,*], and `code` [B,C] at every pixel, joined along the channels."""
    grid: Any = maps[0].shape[1:3]
    return tf.concat([*maps, tf.tile(code[:, None, None], [1, *grid, 1])], axis=-1)
