"""ResNets of basic blocks (He et al., 2016), laid out as timm's so that its weights fit."""

from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.feature_maps.batch_norm import FusedBatchNormalization
from tf_caps.layers.feature_maps.convolution import Convolution

Shape = tuple[int | None, ...]

#: The blocks in each of the four stages, by the depth that names the network.
BLOCKS = {10: (1, 1, 1, 1), 18: (2, 2, 2, 2), 34: (3, 4, 6, 3)}


def block_places(depth: int) -> list[tuple[int, int]]:
    """The stage of each block, and its place in that stage."""
    return [(stage, place) for stage, count in enumerate(BLOCKS[depth]) for place in range(count)]


class NormalizedConvolution(keras.Layer):
    """A convolution without bias, then batch normalisation."""

    def __init__(
        self, filters: int, size: int, stride: int = 1, gain: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        # With a stride, "same" pads one side more than the other, and PyTorch does not.
        self.margin = size // 2 if stride > 1 else 0
        self.convolution = (keras.layers.Conv2D if stride > 1 else Convolution)(
            filters,
            size,
            stride,
            use_bias=False,
            kernel_initializer=keras.initializers.VarianceScaling(2.0, "fan_out"),
            name="convolution",
        )
        self.normalization = FusedBatchNormalization(
            momentum=0.9,
            epsilon=1e-5,
            gamma_initializer=keras.initializers.Constant(gain),
            synchronized=True,
            name="normalization",
        )

    def build(self, input_shape: Shape) -> None:
        self.convolution.build((None, None, None, input_shape[-1]))
        self.normalization.build((None, None, None, self.convolution.filters))

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        convolved = self.convolution(_padded(images, self.margin))
        return self.normalization(convolved, training=training)


class BasicBlock(keras.Layer):
    """Two 3x3 convolutions beside a shortcut. It starts as the shortcut alone."""

    def __init__(self, filters: int, stride: int) -> None:
        super().__init__(name="basic_block")
        self.filters = filters
        self.first = NormalizedConvolution(filters, 3, stride, name="first")
        self.second = NormalizedConvolution(filters, 3, gain=0.0, name="second")
        self.shortcut = NormalizedConvolution(filters, 1, name="shortcut") if stride > 1 else None

    def build(self, input_shape: Shape) -> None:
        self.first.build(input_shape)
        self.second.build((None, None, None, self.filters))
        if self.shortcut is not None:
            self.shortcut.build(input_shape)

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        change = self.second(tf.nn.relu(self.first(images, training=training)), training=training)
        kept = images
        if self.shortcut is not None:
            # With few channels, oneDNN corrupts memory in a 1x1 convolution that has a stride.
            kept = self.shortcut(images[:, ::2, ::2], training=training)
        return tf.nn.relu(kept + change)


@keras.saving.register_keras_serializable("tf_caps")
class ResNet(keras.Layer):
    """Images [B,H,W,C] of any size to pooled features [B, 8 * width].

    Args:
        depth: 10, 18 or 34.
        width: the channels of the first stage, which each later one doubles. The usual is 64.
        frozen_stages: the stem and this many stages keep their weights and statistics, unless 0.
        num_blocks: it ends after so many blocks, and its features are then narrower.
    """

    def __init__(
        self,
        depth: int = 34,
        width: int = 64,
        frozen_stages: int = 0,
        num_blocks: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if depth not in BLOCKS:
            raise ValueError(f"depth is {depth}, but it must be one of {list(BLOCKS)}.")
        self.depth, self.width, self.frozen_stages = depth, width, frozen_stages
        self.stem = NormalizedConvolution(width, 7, 2, name="stem")
        self.stem.trainable = not frozen_stages
        self.blocks: list[BasicBlock] = []
        for stage, place in block_places(depth)[:num_blocks]:
            block = BasicBlock(width * 2**stage, stride=2 if stage and not place else 1)
            block.trainable = stage >= frozen_stages
            self.blocks.append(block)

    def build(self, input_shape: Shape) -> None:
        self.stem.build(input_shape)
        channels = self.width
        for block in self.blocks:
            block.build((None, None, None, channels))
            channels = block.filters

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        return tf.reduce_mean(self.maps(images, training)[-1], axis=(1, 2))

    def maps(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        """The output [B,h,w,c] of every block."""
        stem = tf.nn.relu(self.stem(images, training=training))
        maps = [tf.nn.max_pool2d(_padded(stem, 1), 3, 2, "VALID")]
        for block in self.blocks:
            maps.append(block(maps[-1], training=training))
        return maps[1:]

    def get_config(self) -> dict[str, Any]:
        own = {"depth": self.depth, "width": self.width, "frozen_stages": self.frozen_stages}
        return super().get_config() | own | {"num_blocks": len(self.blocks)}


def _padded(maps: tf.Tensor, margin: int) -> tf.Tensor:
    return tf.pad(maps, [(0, 0), (margin, margin), (margin, margin), (0, 0)]) if margin else maps
