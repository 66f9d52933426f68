"""Writes signatures as a SavedModel that holds stock ops only, or as a LiteRT flatbuffer."""

import functools
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.ops.backend import reference_only


@dataclass(frozen=True)
class Signature:
    """A function that takes the tensors of `inputs` by name and returns a dict of tensors.

    Calling the signature calls one graph of the function. Saving traces every signature twice, and
    several signatures share the model, which is slow to trace.
    """

    inputs: Mapping[str, tf.TensorSpec]
    function: Callable[..., Mapping[str, tf.Tensor]]

    def __call__(self, **tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        return self.traced(*(tensors[name] for name in self.inputs))

    @functools.cached_property
    def specs(self) -> list[tf.TensorSpec]:
        return [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in self.inputs.items()]

    @functools.cached_property
    def traced(self) -> Any:
        def positional(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
            return dict(self.function(**dict(zip(self.inputs, tensors, strict=True))))

        with reference_only():
            return tf.function(positional, autograph=False).get_concrete_function(*self.specs)


def write_archive(model: keras.Model, signatures: Mapping[str, Signature], folder: Path) -> None:
    # `tf.saved_model.save` would write variables that the server's loader cannot find.
    archive = keras.export.ExportArchive()
    archive.track(model)
    for name, signature in signatures.items():
        _require_stock_ops(signature.traced.graph)
        archive.add_endpoint(name, _calling(signature.traced), signature.specs)
    archive.write_out(str(folder), verbose=False)


def as_litert(model: keras.Model, signature: Signature) -> bytes:
    """In float32 and built-in ops, with its inputs and outputs named."""
    with tempfile.TemporaryDirectory() as folder:
        write_archive(model, {"serving_default": signature}, Path(folder))
        return tf.lite.TFLiteConverter.from_saved_model(folder, ["serving_default"]).convert()


def _calling(traced: Any) -> Callable[..., dict[str, tf.Tensor]]:
    return lambda *tensors: traced(*tensors)


def _require_stock_ops(graph: tf.Graph) -> None:
    definition = graph.as_graph_def()
    bodies = [definition.node, *(function.node_def for function in definition.library.function)]
    ops = {node.op for body in bodies for node in body}
    foreign = sorted(op for op in ops if "PyFunc" in op or not hasattr(tf.raw_ops, op))
    if foreign:
        raise UsageError(
            f"The model uses {', '.join(foreign)}, which TensorFlow Serving cannot run. "
            "Write that part in stock TensorFlow ops."
        )
