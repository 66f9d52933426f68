"""Repeatable random draws that leave the caller's own alone."""

import contextlib
import random
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds Python, NumPy, TensorFlow and Keras, for this block alone."""
    python, numpy = random.getstate(), np.random.get_state()
    # TensorFlow's state cannot be read, so it goes on from a draw of its own.
    onward = int(tf.random.uniform((), maxval=2**31 - 1, dtype=tf.int32))
    keras.utils.set_random_seed(seed)
    try:
        yield
    finally:
        keras.utils.set_random_seed(onward)
        random.setstate(python)
        np.random.set_state(numpy)
