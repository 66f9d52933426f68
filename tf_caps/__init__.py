"""Capsule autoencoders for TensorFlow and Keras 3."""

from __future__ import annotations

import os
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import keras

    from tf_caps.training import train

__all__ = ["load", "train"]
__version__ = "0.2.0"


def load(run: str | os.PathLike[str]) -> keras.Model:
    """Returns the trained model of a run folder, or the one that ships under the name `run`.

    The model is not compiled. Only settings and numbers are read from the run, never code.
    """
    from tf_caps.runs import Run

    return Run.open(run).load_model()


def __getattr__(name: str) -> object:
    # Lets `tf_caps.ops` work after `import tf_caps`, which must not import TensorFlow.
    if name == "train":
        return import_module(f"{__name__}.training").train
    if name in (module.name for module in iter_modules(__path__)):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
