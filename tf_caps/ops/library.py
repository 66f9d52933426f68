"""Loads the compiled ops into this process's TensorFlow."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import ModuleType

import tensorflow as tf

from tf_caps.ops import build

_VERSION = f"{tf.version.VERSION} {tf.version.GIT_VERSION}"


@cache
def ops() -> ModuleType:
    """The ops, with their CPU kernels. Raises BuildError if they cannot be had."""
    units = build.cpu_units(tf.sysconfig.get_compile_flags(), _VERSION)
    return _load(build.shared_library(units, build.cxx(), tf.sysconfig.get_link_flags()))


def add_cuda_kernels(architectures: Sequence[int]) -> None:
    """Registers GPU kernels for compute capabilities such as 86. Call it once in a process."""
    kernels = build.cuda_unit(architectures)
    cuda_headers = Path(tf.sysconfig.get_include()) / "third_party/gpus/cuda/include"
    flags = [*tf.sysconfig.get_compile_flags(), "-DGOOGLE_CUDA=1", f"-I{cuda_headers}"]
    units = [build.tensorflow_unit("gpu_ops.cc", flags, _VERSION), kernels]
    # nvcc links its own runtime statically, which leaves TensorFlow's runtime alone.
    link_flags = build.nvcc_link_flags(tf.sysconfig.get_link_flags())
    ops()
    _load(build.shared_library(units, [build.nvcc()], link_flags))


def _load(path: Path) -> ModuleType:
    try:
        return tf.load_op_library(str(path))
    except tf.errors.OpError as error:
        raise build.BuildError(
            f"TensorFlow cannot load the fused op: {error.message.splitlines()[0]}\n"
            f"Delete {path.parent} to build it again, or set TF_CAPS_CACHE to another folder."
        ) from error
