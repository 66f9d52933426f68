"""Makes layers under another policy of precision than the user's."""

import contextlib
from collections.abc import Iterator

import keras


@contextlib.contextmanager
def layers_of(dtype: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(dtype)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
