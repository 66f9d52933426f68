"""What can be shown of the GPU path without a GPU."""

import re

import numpy as np
import pytest
import tensorflow as tf
from support import native, oracle
from support.backends import ops_in
from tensorflow.python.framework import kernels

from tf_caps.ops import build, fused, library

OPS = ("TfCapsRender", "TfCapsRenderGrad", "TfCapsLogLikelihood", "TfCapsLogLikelihoodGrad")

pytestmark = pytest.mark.skipif(
    bool(tf.config.list_physical_devices("GPU")), reason="these stand in for a GPU"
)


@pytest.fixture(scope="module")
def cuda_library():
    try:
        nvcc = build.nvcc()
    except build.BuildError:
        pytest.skip("needs nvcc")
    return build.shared_library([build.cuda_unit(build.CUDA_ARCHITECTURES)], [nvcc])


def test_the_kernels_compile_for_every_architecture(cuda_library):
    # Each binary in the library records the options that it was assembled with.
    found = set(re.findall(rb"-arch sm_(\d+)", cuda_library.read_bytes()))
    assert found == {b"75", b"80", b"86", b"89", b"90"}


def test_nvcc_links_against_a_folder_with_a_space_in_its_name(cuda_library, tmp_path):
    folder = tmp_path / "my projects"
    folder.mkdir()
    (folder / "libframework.so.2").symlink_to(cuda_library)
    flags = build.nvcc_link_flags([f"-L{folder}", "--no-as-needed", "-l:libframework.so.2"])
    linked = build.shared_library(
        [build.cuda_unit(build.CUDA_ARCHITECTURES)], [build.nvcc()], flags
    )
    assert b"libframework.so.2" in linked.read_bytes()


def test_a_launch_that_fails_is_an_error_and_no_crash(cuda_library):
    with pytest.raises(RuntimeError, match=r"log_likelihood: .*CUDA"):
        native.Kernels(cuda_library).likelihood(oracle.random_case(0), np.ones(3))


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="needs a CUDA build of TensorFlow")
@pytest.mark.slow
def test_the_kernels_link_and_register(cuda_library):
    def devices(op):
        return sorted(k.device_type for k in kernels.get_registered_kernels_for_op(op).kernel)

    library.ops()
    assert [devices(op) for op in OPS] == [["CPU"]] * 4
    library.add_cuda_kernels(build.CUDA_ARCHITECTURES)
    assert [devices(op) for op in OPS] == [["CPU", "GPU"]] * 4


@pytest.fixture
def built_for(first_use, monkeypatch):
    """Pretends to have a GPU, for which soft placement lets the CPU kernels stand in."""
    requests = []
    details = {"compute_capability": (8, 6)}
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [kind])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda _: details)
    monkeypatch.setattr(library, "add_cuda_kernels", requests.append)
    return requests


def test_kernels_that_agree_are_built_once_and_used_even_from_inside_a_trace(built_for):
    assert ops_in("auto") == ops_in("auto") == {"TfCapsLogLikelihood"}
    assert built_for == [[86]]


def slightly_wrong(output):
    return 1.01 * output


def not_a_number(output):
    return np.nan * output


@tf.custom_gradient
def wrong_gradient(output):
    return output, slightly_wrong


def failed_launch(_):
    raise tf.errors.InternalError(None, None, "CUDA: no kernel image is available")


@pytest.mark.parametrize(
    ("op", "fault", "reason"),
    [
        ("render", slightly_wrong, "disagrees with the reference"),
        ("log_likelihood", not_a_number, "disagrees with the reference"),
        ("log_likelihood", wrong_gradient, "disagrees with the reference"),
        ("render", failed_launch, "no kernel image"),
    ],
)
def test_faulty_kernels_are_not_trusted(built_for, monkeypatch, op, fault, reason):
    right = getattr(fused, op)
    monkeypatch.setattr(fused, op, lambda *inputs: fault(right(*inputs)))
    with pytest.warns(RuntimeWarning, match=reason):
        assert ops_in("auto") == set()
    with pytest.raises(build.BuildError, match=reason):
        ops_in("fused")
