"""Chooses between the fused op and the reference in stock TensorFlow."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Literal, get_args

import tensorflow as tf

from tf_caps.errors import UsageError

Backend = Literal["auto", "fused", "reference"]

_reference_only = contextvars.ContextVar("reference_only", default=False)


@contextlib.contextmanager
def reference_only() -> Iterator[None]:
    """Makes every choice of back end, even "fused", resolve to the reference.

    A `tf.function` that was traced earlier keeps the back end that it was traced with.
    """
    token = _reference_only.set(True)
    try:
        yield
    finally:
        _reference_only.reset(token)


def use_fused(backend: Backend, dtype: tf.DType) -> bool:
    """Whether a call made here and now, on tensors of `dtype`, goes to the fused op."""
    if backend not in get_args(Backend):
        raise UsageError(f"Unknown backend {backend!r}. Use one of {', '.join(get_args(Backend))}.")
    return False
