"""Refuses a training that cannot fit, before the memory is spent."""

import math
from collections.abc import Sequence

import tensorflow as tf

from tf_caps.data import limits
from tf_caps.data.images import loading, sources
from tf_caps.models.config import Config, ImageConfig

_SMALLEST_EXAMPLE, _HARMLESS_SIDE = 16, 256
# These give a new name or shape to memory that is already there.
_ALIASING = ("Identity", "IdentityN", "Reshape", "ExpandDims", "Squeeze", "StopGradient")


def require_room_for_batch(config: Config) -> None:
    """Before the data is decoded, which takes long at a size that is too large."""
    shape: Sequence[int] = (_SMALLEST_EXAMPLE,)
    if not isinstance(config, ImageConfig) or config.image_shape:
        shape = getattr(config, "shape", shape)
    elif config.max_side > _HARMLESS_SIDE and sources.existing(config.data):
        parts = loading.read_parts(config.data, config.max_side, config.reading)
        shape = loading.choose_shape(parts.values(), config.max_side)
    # The images, a drawing of them, and a gradient of each.
    size, fix = (
        4 * 4 * config.batch_size * math.prod(shape),
        "Lower batch_size or the images' size.",
    )
    limits.require_memory(size, f"A batch of {config.batch_size:,}", fix)


def require_room(step: tf.Graph) -> None:
    if not tf.config.get_visible_devices("GPU"):
        fix = "Lower batch_size, the size of the images or the size of the model."
        # TensorFlow fuses ops, reuses buffers and skips what is not needed.
        limits.require_memory(peak_bytes(step) / 1.5, "One step", fix)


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
