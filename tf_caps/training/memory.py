"""Refuses a training step that cannot fit, from its graph and before it runs."""

import math

import tensorflow as tf

from tf_caps.data import limits

# These give a new name or shape to memory that is already there.
_ALIASING = ("Identity", "IdentityN", "Reshape", "ExpandDims", "Squeeze", "StopGradient")


def require_room(step: tf.Graph) -> None:
    if not tf.config.get_visible_devices("GPU"):
        fix = "Lower batch_size, the size of the images or the size of the model."
        # TensorFlow fuses ops, reuses buffers and skips what is not needed.
        limits.require_memory(peak_bytes(step) / 3, "One step", fix)


def peak_bytes(graph: tf.Graph) -> int:
    """The most that is alive at once, of the tensors whose shapes are known, in program order."""
    operations = graph.get_operations()
    last_use = {each.name: place for place, op in enumerate(operations) for each in op.inputs}
    freed, alive, peak = [0] * len(operations), 0, 0
    for place, op in enumerate(operations):
        for tensor in () if op.type in _ALIASING else op.outputs:
            if tensor.shape.is_fully_defined() and tensor.dtype.is_numeric:
                size = math.prod(tensor.shape) * tensor.dtype.size
                alive += size
                freed[last_use.get(tensor.name, place)] += size
        peak = max(peak, alive)
        alive -= freed[place]
    return peak
