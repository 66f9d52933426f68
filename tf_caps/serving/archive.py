"""Writes signatures as a SavedModel that holds stock ops only."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import keras
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.ops.backend import reference_only


@dataclass(frozen=True)
class Signature:
    """A function that takes the tensors of `inputs` by name and returns a dict of tensors."""

    inputs: Mapping[str, tf.TensorSpec]
    function: Callable[..., Mapping[str, tf.Tensor]]


def write_archive(model: keras.Model, signatures: Mapping[str, Signature], folder: Path) -> None:
    # `tf.saved_model.save` would write variables that the server's loader cannot find.
    archive = keras.export.ExportArchive()
    archive.track(model)
    with reference_only():
        for name, signature in signatures.items():
            specs = [tf.TensorSpec(s.shape, s.dtype, key) for key, s in signature.inputs.items()]
            endpoint = archive.add_endpoint(name, _positional(signature), specs)
            _require_stock_ops(endpoint.get_concrete_function().graph)
        archive.write_out(str(folder), verbose=False)


def _positional(signature: Signature) -> Callable[..., dict[str, tf.Tensor]]:
    def function(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        return dict(signature.function(**dict(zip(signature.inputs, tensors, strict=True))))

    return function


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
