"""The base of layers that have nothing to build."""

from typing import Any

import keras


class Composite(keras.Layer):
    """Its weights come from its constructor or its layers, so Keras need not trace it to build."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True
