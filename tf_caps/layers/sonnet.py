"""A bridge between Sonnet and Keras 3, in both directions.

Neither library sees the other's variables. Without these wrappers a Sonnet module inside a Keras
layer, or the reverse, runs but is silently neither trained nor saved.
"""

from collections.abc import Callable
from typing import Any

import keras
import sonnet as snt
import tensorflow as tf

from tf_caps.errors import UsageError

__all__ = ["KerasModule", "SonnetLayer", "register_module"]

_factories: dict[str, Callable[[], snt.Module]] = {}

# Stands in for an axis of unknown size in the call that makes a module create its variables.
_ANY_SIZE = 32


def register_module(name: str, factory: Callable[[], snt.Module]) -> None:
    """Lets `SonnetLayer(name)` make its module by calling `factory`. Replaces an earlier entry."""
    if isinstance(factory, snt.Module) or not callable(factory):
        raise UsageError(
            f"The factory for {name!r} must make a new module each time. "
            "Pass the module's class, or `lambda: YourModule(...)`."
        )
    _factories[name] = factory


@keras.saving.register_keras_serializable("tf_caps")
class SonnetLayer(keras.layers.Layer):
    """A Sonnet module as a Keras layer that is trained, saved and exported like any other.

    A saved layer holds weights and a name, never code: the program that loads it must have called
    `register_module` too. The module takes one float tensor. If it has an `is_training` argument,
    that receives Keras's `training`.

    Args:
        module_name: The name under which the module's factory was registered.
    """

    def __init__(self, module_name: str, **kwargs: Any) -> None:
        if module_name not in _factories:
            raise UsageError(
                f"No Sonnet module is registered as {module_name!r} "
                f"(registered: {', '.join(sorted(_factories)) or 'none'}). "
                "Call tf_caps.layers.sonnet.register_module(name, factory) first."
            )
        # Sonnet gives variables the type of the input, so mixed precision would halve them.
        super().__init__(**{"dtype": keras.config.floatx()} | kwargs)
        self.module_name = module_name
        with tf.init_scope(), tf.variable_creator_scope(_follow_first_replica):
            self.module = _factories[module_name]()
        self._has_modes = True

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        shape = [1, *(size or _ANY_SIZE for size in input_shape[1:])]
        with tf.init_scope(), tf.variable_creator_scope(_follow_first_replica):
            inputs = tf.zeros(shape, self.compute_dtype)
            try:
                self._run(inputs, training=False)
            except (TypeError, ValueError) as error:
                # Sonnet's wrappers hide the signature of `__call__`, so only trying can tell.
                if "is_training" not in str(error):
                    raise
                self._has_modes = False
                self._run(inputs, training=False)
        self.shared_variables = [_SharedVariable(v) for v in self._module_variables()]

    def call(self, inputs: tf.Tensor, training: bool | None = False) -> Any:
        outputs = self._run(inputs, training=bool(training) and self.trainable)
        if len(self._module_variables()) != len(self.shared_variables):
            raise UsageError(
                f"The Sonnet module {self.module_name!r} made variables that Keras cannot train or "
                "save. Create them all in the first call, which has is_training=False."
            )
        return outputs

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"module_name": self.module_name}

    def _run(self, inputs: tf.Tensor, training: bool) -> Any:
        return self.module(inputs, **({"is_training": training} if self._has_modes else {}))

    def _module_variables(self) -> tuple[tf.Variable, ...]:
        # Sonnet's own property raises for a module without variables.
        return tf.Module.variables.fget(self.module)


class KerasModule(snt.Module):
    """A Keras layer as a Sonnet module.

    As with any Sonnet module, its variables are listed from the first call on. Weights that are
    frozen in Keras are not listed, but `tf.train.Checkpoint` still saves them.
    """

    def __init__(self, layer: keras.layers.Layer, name: str | None = None) -> None:
        super().__init__(name=name)
        self.layer = layer
        self._list_variables()

    def __call__(self, *args: Any, is_training: bool = False, **kwargs: Any) -> Any:
        outputs = self.layer(*args, **{"training": is_training} | kwargs)
        self._list_variables()
        return outputs

    def _list_variables(self) -> None:
        # Freezing changes only the Keras variable; the one inside would still look trainable.
        self._variables = [
            v.value for v in self.layer.variables if v.trainable == v.value.trainable
        ]


class _SharedVariable(keras.Variable):
    """A Keras variable whose storage is an existing TensorFlow variable.

    `keras.Variable(variable)` is that too, but is refused while Keras builds a model from symbolic
    inputs, as it does on loading. There it accepts only an initialiser, which it runs later.
    """

    def __init__(self, source: tf.Variable) -> None:
        self._source = source
        super().__init__(
            lambda shape, dtype: source,
            shape=tuple(source.shape),
            dtype=source.dtype.name,
            trainable=source.trainable,
            name=source.name.split(":")[0].replace("/", "_"),
        )

    def _initialize_with_initializer(self, initializer: Any) -> None:
        self._initialize(self._source)


def _follow_first_replica(create: Callable[..., tf.Variable], **kwargs: Any) -> tf.Variable:
    """Says how replicas update state such as moving averages; tf.distribute refuses otherwise."""
    is_unspecified = kwargs.get("aggregation") in (None, tf.VariableAggregation.NONE)
    if kwargs.get("trainable") is False and is_unspecified:
        kwargs["aggregation"] = tf.VariableAggregation.ONLY_FIRST_REPLICA
    return create(**kwargs)
