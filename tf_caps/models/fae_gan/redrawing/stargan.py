"""StarGAN (Choi et al., 2018): a residual generator, a critic of patches and a cycle loss."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.composite import Composite
from tf_caps.layers.feature_maps.convolution import Convolution
from tf_caps.models.fae_gan.blocks import Block, Head
from tf_caps.models.fae_gan.config import STAGES
from tf_caps.models.fae_gan.game import Decoded
from tf_caps.models.fae_gan.redrawing.networks import Pyramid, with_code
from tf_caps.models.fae_gan.redrawing.wasserstein import Critic, WassersteinConfig, WassersteinGame
from tf_caps.models.settings import Depth, NonNegative


@dataclass(frozen=True, kw_only=True)
class StarganConfig(WassersteinConfig):
    """The settings of StarGAN."""

    method: str = "stargan"
    cycle_weight: NonNegative = 10.0
    residual_blocks: Depth = 6


class StarganGame(WassersteinGame[StarganConfig]):
    title, is_cyclic = "StarGAN", True

    def __init__(self, config: StarganConfig) -> None:
        super().__init__(config)
        self.generator = StarGenerator(config, name="generator")
        size = config.image_size
        widths = config.widths(config.critic_width, min(STAGES + 1, size.bit_length() - 2))
        self.critic = Critic(
            Pyramid(size, widths, "none", leak=0.01, name="trunk"),
            Convolution(1, 3, use_bias=False, name="score"),
            Head(0, len(config.label_names), name="classify"),
        )

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        # StarGAN adds its attributes' losses up, where the others take their mean.
        count = len(self.config.label_names)
        return self._stakes(self.config.cycle_weight, count, count)


class StarGenerator(Composite):
    """The code joins the pixels, so nothing can be encoded ahead of it."""

    def __init__(self, config: StarganConfig, **kwargs: Any) -> None:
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
