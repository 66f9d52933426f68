"""What holds while any model makes its weights: Keras's policy of precision, and a memory limit.

Under mixed precision, convolutions and dense layers work in 16 bits. All else stays in float32,
since poses and likelihoods need more digits.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf
from keras.src.backend.common import global_state

from tf_caps.data import limits
from tf_caps.errors import UsageError
from tf_caps.layers.names import sublayers
from tf_caps.layers.policy import layers_of

POLICIES = ("float32", "mixed_bfloat16", "mixed_float16")

_HEAVY = keras.layers.Conv2D, keras.layers.Conv2DTranspose, keras.layers.Dense
_COPIES = 4  # a weight, its gradient and two slots of its optimiser
_SMALLER = "Lower the settings that give its size."


def policy_name() -> str:
    """Keras's global policy, if our models can follow it."""
    name = keras.config.dtype_policy().name
    if name not in POLICIES:
        raise UsageError(
            f"These models cannot compute under Keras's dtype policy {name!r}. "
            f"Set one of: {', '.join(POLICIES)}."
        )
    return name


def guarded(init: Callable[..., None]) -> Callable[..., None]:
    """Makes the `__init__` of a model follow the policy, and stop before it exhausts the memory."""

    @functools.wraps(init)
    def wrapped(model: Any, *args: Any, **kwargs: Any) -> None:
        policy = policy_name()
        with layers_of("float32"), within_memory():
            init(model, *args, **kwargs)
            if policy != "float32":
                model.build_once()
        for layer in sublayers(model, recursive=True):
            if policy != "float32" and isinstance(layer, _HEAVY):
                layer.dtype_policy = policy
                layer.activation = functools.partial(_widened, layer.activation)

    return wrapped


class _TooLarge(BaseException):
    """Keras swallows an ordinary error while it builds a layer."""


@contextlib.contextmanager
def within_memory() -> Iterator[None]:
    """Refuses the first weight that would make those of this block too many to train."""
    needed, available = 0, limits.memory()

    def create(next_creator: Callable[..., tf.Variable], **kwargs: Any) -> tf.Variable:
        nonlocal needed
        needed += _COPIES * 4 * math.prod(kwargs.get("shape") or ())
        if needed > available:
            raise _TooLarge
        return next_creator(**kwargs)

    try:
        with tf.variable_creator_scope(create):
            yield
    except _TooLarge:
        # Keras would make the remaining weights along with those of the next model.
        global_state.set_global_attribute("uninitialized_variables", [])
        raise limits.too_large(needed, available, "A model of this size", _SMALLER) from None
    except (MemoryError, tf.errors.ResourceExhaustedError) as error:
        raise UsageError(f"A model of this size does not fit in memory. {_SMALLER}") from error


def _widened(activation: Callable[[tf.Tensor], tf.Tensor], values: tf.Tensor) -> tf.Tensor:
    return activation(tf.cast(values, tf.float32))
