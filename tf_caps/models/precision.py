"""Mixed precision: convolutions and dense layers work in 16 bits, and all else in float32.

Poses and likelihoods need more digits than 16 bits hold.
"""

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_caps.layers.policy import layers_of

_HEAVY = keras.layers.Conv2D, keras.layers.Conv2DTranspose, keras.layers.Dense


def following_the_policy(init: Callable[..., None]) -> Callable[..., None]:
    """Makes the `__init__` of a model heed Keras's global policy in this way."""

    @functools.wraps(init)
    def wrapped(model: Any, *args: Any, **kwargs: Any) -> None:
        policy = keras.config.dtype_policy()
        if not policy.name.startswith("mixed_"):
            return init(model, *args, **kwargs)
        with layers_of("float32"):
            init(model, *args, **kwargs)
            model.build_once()
        for layer in model._flatten_layers():
            if isinstance(layer, _HEAVY):
                layer.dtype_policy = policy
                layer.activation = functools.partial(_widened, layer.activation)

    return wrapped


def _widened(activation: Callable[[tf.Tensor], tf.Tensor], values: tf.Tensor) -> tf.Tensor:
    return activation(tf.cast(values, tf.float32))
