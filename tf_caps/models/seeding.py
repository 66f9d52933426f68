"""Repeatable random draws that leave the caller's own alone."""

import contextlib
import random
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf
from keras.src.backend.common import global_state

_NAME_COUNTS = "object_name_uids"


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds Python, NumPy, TensorFlow and Keras, for this block alone."""
    python, numpy = random.getstate(), np.random.get_state()
    # TensorFlow's state cannot be read, so it goes on from a draw of its own.
    onward = int(tf.random.uniform((), maxval=2**31 - 1, dtype=tf.int32))
    keras.utils.set_random_seed(seed)
    # Keras numbers layers by what the process built before, and TensorFlow orders the terms of a
    # sum by those names. `clear_session` would reset them too, but also the caller's policy.
    counts = global_state.get_global_attribute(_NAME_COUNTS)
    global_state.set_global_attribute(_NAME_COUNTS, None)
    try:
        yield
    finally:
        global_state.set_global_attribute(_NAME_COUNTS, counts)
        keras.utils.set_random_seed(onward)
        random.setstate(python)
        np.random.set_state(numpy)
