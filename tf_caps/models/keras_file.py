"""Writes and reads a model's variables by name, in the store that Keras hands to the model."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np

from tf_caps.layers.names import Named, named_optimizers, named_weights, sublayers
from tf_caps.migrations import format_1_weights


def save(model: keras.Model, optimizers: Sequence[keras.Optimizer], store: Any) -> None:
    for name, variable in (named_weights(model) | named_optimizers(model, optimizers)).items():
        store[name] = variable.numpy()


def load(model: keras.Model, optimizers: Sequence[keras.Optimizer], store: Any) -> None:
    """As in Keras, weights that do not fit are an error, and an optimiser's state a warning."""
    weights, state = named_weights(model), named_optimizers(model, optimizers)
    values = format_1_weights.keras_values(model, weights, state, store) or {
        name: store[name] for name in weights | state if name in store
    }

    if _misfits(state, values):
        warnings.warn("The file holds no state for this optimiser.", stacklevel=1)
    else:
        _assign(state, values)
    misfits = _misfits(weights, values)
    _assign({name: weights[name] for name in weights if name not in misfits}, values)
    for layer in sublayers(model, recursive=True):
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()  # it computes with copies of its weights
    if misfits:
        raise ValueError(f"The file lacks these weights, in this shape: {', '.join(misfits)}.")


def _misfits(variables: Named, values: Mapping[str, np.ndarray]) -> list[str]:
    shapes = {name: value.shape for name, value in values.items()}
    return [name for name, each in variables.items() if shapes.get(name) != tuple(each.shape)]


def _assign(variables: Named, values: Mapping[str, np.ndarray]) -> None:
    for name, variable in variables.items():
        variable.assign(values[name])
