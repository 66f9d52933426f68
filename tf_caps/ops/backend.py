"""Chooses between the fused op and the reference in stock TensorFlow."""

import contextlib
import contextvars
import os
import threading
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Literal, get_args

import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.ops import gpu, library
from tf_caps.ops.build import BuildError

Backend = Literal["auto", "fused", "reference"]

_reference_only = contextvars.ContextVar("reference_only", default=False)
_loading = threading.Lock()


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
    if backend == "reference" or _reference_only.get():
        return False

    unsuited = _why_unsuited(dtype)
    if unsuited:
        if backend == "fused":
            raise UsageError(f'{unsuited} Use backend="auto" or backend="reference".')
        return False

    unavailable = why_unavailable()
    if unavailable:
        if backend == "fused" or os.environ.get("TF_CAPS_REQUIRE_FUSED") == "1":
            raise BuildError(unavailable)
        _warn_once(unavailable)
    return not unavailable


def is_compiling() -> bool:
    """Whether what is being traced is for XLA."""
    return not tf.executing_eagerly() and tf.__internal__.get_enclosing_xla_context() is not None


def _why_unsuited(dtype: tf.DType) -> str | None:
    if dtype != tf.float32:
        return f"The fused op takes float32, not {dtype.name}."
    if is_compiling():
        return "XLA (jit_compile=True) cannot compile the fused op."
    return None


def why_unavailable() -> str | None:
    """Loads the fused op, building it if need be. Returns what stops that, with the fix."""
    with _loading:  # threads that arrive together must not register the kernels twice
        return _load()


@cache
def _load() -> str | None:
    try:
        library.ops()
        gpu.prepare()
    except BuildError as error:
        return str(error)
    return None


@cache
def _warn_once(reason: str) -> None:
    message = f"tf_caps is using its reference renderer, which is many times slower. {reason}"
    warnings.warn(message, RuntimeWarning, stacklevel=2)
