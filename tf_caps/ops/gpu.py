"""Builds the CUDA kernels if there is a GPU, and compares them with the reference before use."""

from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numpy as np
import tensorflow as tf

from tf_caps.ops import fused, library, reference
from tf_caps.ops.build import BuildError
from tf_caps.ops.parts import Parts

_TOLERANCE = 1e-3  # rounding stays far under this, and a faulty kernel far over


def prepare() -> None:
    """Does nothing without a GPU. Raises BuildError if the kernels cannot be built or trusted."""
    gpus = tf.config.get_visible_devices("GPU")
    details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
    capabilities = {found.get("compute_capability") for found in details} - {None}
    if not capabilities:
        return
    library.add_cuda_kernels(sorted(10 * major + minor for major, minor in capabilities))
    compare_with_reference("/GPU:0")


def compare_with_reference(device: str) -> None:
    """Runs every kernel on a small case, and raises BuildError unless the reference agrees."""
    fix = 'Please report this, and use backend="reference".'

    def both() -> list[tuple[np.ndarray, np.ndarray]]:
        with tf.device(device):
            return list(zip(_results(fused), _results(reference), strict=True))

    # The first call may come while a function is being traced, or a tape is recording. A new
    # thread is clear of both. `tf.init_scope` would not do: it stops our own tape too.
    try:
        with ThreadPoolExecutor(1) as thread:
            pairs = thread.submit(both).result()
    except tf.errors.OpError as error:
        raise BuildError(f"The fused op failed on {device}: {error.message} {fix}") from error
    for actual, expected in pairs:
        if not np.abs(actual - expected).max() <= _TOLERANCE * np.abs(expected).max():
            raise BuildError(f"The fused op disagrees with the reference on {device}. {fix}")


def _results(renderer: ModuleType) -> list[np.ndarray]:
    """The outputs and gradients of both ops, in every variant."""
    rng = np.random.default_rng(0)

    def uniform(*shape: int) -> tf.Tensor:
        return tf.constant(rng.uniform(0.3, 1, shape), tf.float32)

    # More pixels than a block has threads.
    images, templates, mask = uniform(2, 19, 23, 3), uniform(1, 3, 4, 5, 3), uniform(1, 3, 4, 5)
    poses = 0.5 * tf.eye(2, 3) + 0.5 * (uniform(2, 3, 2, 3) - 0.65)
    rest = [poses, uniform(2, 3), uniform(2, 3, 3), *(uniform(2) for _ in range(4))]
    inputs = [images, templates, mask, *rest]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(inputs)
        outputs = [renderer.render(templates, poses, (19, 23))]
        for masks in ((mask, None), (None, mask), (None, None)):
            outputs.append(renderer.log_likelihood(images, Parts(templates, *masks, *rest)))
    gradients = [tape.gradient(output, inputs, uniform(*output.shape)) for output in outputs]
    return [np.asarray(x) for x in tf.nest.flatten([outputs, gradients]) if x is not None]
