"""The feature extractors that a part encoder can start with, by name."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.layers.capsules.dense import batch_norm, fan_in_normal
from tf_caps.layers.capsules.edges import OrientedEdges

EncoderFactory = Callable[[], keras.layers.Layer]


class _UnpaddedConvolutions(keras.layers.Layer):
    """The paper's 3x3 convolutions of 128 channels. Only a map too small for one is padded."""

    def __init__(self, strides: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.convolutions = [
            keras.layers.Conv2D(
                128,
                3,
                step,
                activation="relu",
                kernel_initializer=fan_in_normal(),
                name="convolution",
            )
            for step in strides
        ]

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.call(tf.zeros((1, *input_shape[1:])))

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        for convolution in self.convolutions:
            if min(maps.shape[1:3]) < 3:
                maps = tf.pad(maps, [[0, 0], [1, 1], [1, 1], [0, 0]])
            maps = convolution(maps)
        return maps


def _normalized_network(convolutions: Sequence[tuple[int, int, int]], units: int) -> keras.Layer:
    """Convolutions given as (channels, kernel, stride), then a dense layer, with batch norm."""

    def normalized(layer: keras.Layer, depth: int) -> list[keras.Layer]:
        return [layer, batch_norm(f"norm_{depth}"), keras.layers.ReLU()]

    layers = []
    for depth, sizes in enumerate(convolutions):
        name = f"convolution_{depth}"
        layers += normalized(keras.layers.Conv2D(*sizes, "same", use_bias=False, name=name), depth)
    last = keras.layers.Dense(units, use_bias=False, name="dense")
    layers += [keras.layers.Flatten(), *normalized(last, len(convolutions))]
    return keras.Sequential(layers, name="network")


def _deep_network() -> keras.Layer:
    return _normalized_network([(32, 5, 2), (64, 3, 2), (128, 3, 2)], 256)


_BUILT_IN: dict[str, EncoderFactory] = {
    "paper": partial(_UnpaddedConvolutions, (2, 2, 1, 1)),
    "small": partial(_normalized_network, [(32, 5, 2), (64, 3, 2)], 256),
    "deep": _deep_network,
    "edges": lambda: keras.Sequential([OrientedEdges(), _deep_network()]),
}
_registered: dict[str, EncoderFactory] = {}


def register_encoder(name: str, factory: EncoderFactory) -> None:
    """Makes `encoder=name` valid in a config.

    `factory()` returns a new layer that maps images [B,H,W,C] to features [B,h,w,F] or [B,F].
    A run stores only the name, so register it again before loading that run.
    """
    if name in _BUILT_IN:
        raise UsageError(f"The encoder {name!r} is built in. Register yours under another name.")
    _registered[name] = factory


def encoder_factory(name: str) -> EncoderFactory:
    factories = _BUILT_IN | _registered
    if name not in factories:
        raise UsageError(
            f"There is no encoder {name!r}. Choose one of {', '.join(factories)}, "
            "or call tf_caps.layers.register_encoder first."
        )
    return factories[name]
