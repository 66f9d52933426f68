"""Kernels outside TensorFlow: under sanitizers, at other vector widths, and CUDA's on the host."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from support import native, renderer_cases

from experiments.benchmark.scene import Scene
from tf_caps.ops import build

SUPPORT = Path(native.__file__).parent
SANITIZERS = ("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
X86 = platform.machine() == "x86_64"


def compile_library(folder, source, *flags):
    library = folder / "kernels.so"
    command = [*build.cxx(), "-std=c++17", "-shared", "-fPIC", f"-I{build.SOURCES}", *flags]
    subprocess.run([*command, SUPPORT / source, "-o", library], check=True)
    return library


def run_sanitized(library, *arguments):
    asked = [*build.cxx(), "-print-file-name=libasan.so"]
    runtime = subprocess.check_output(asked, text=True).strip()
    variables = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"}
    command = [sys.executable, "-m", "support.native", library, *arguments]
    return subprocess.run(
        command, env=os.environ | variables, cwd=SUPPORT.parent, capture_output=True, text=True
    )


@pytest.mark.skipif(sys.platform != "linux", reason="preloads AddressSanitizer as Linux does")
@pytest.mark.parametrize(
    ("source", "flags"),
    [("cuda_on_host.cc", []), ("cpu_without_tensorflow.cc", ["-march=native"] if X86 else [])],
)
def test_sanitized_kernels_match_the_oracle(tmp_path, source, flags):
    library = compile_library(tmp_path, source, *SANITIZERS, *flags)
    result = run_sanitized(library)
    assert result.returncode == 0, result.stderr
    assert "heap-buffer-overflow" in run_sanitized(library, "--overrun").stderr


@pytest.mark.parametrize("flags", [[], ["-mavx2", "-mfma"]], ids=["4 lanes", "8 lanes"])
def test_narrower_vectors_match_the_oracle(tmp_path, flags):
    if flags and not build.vector_instructions().startswith("AVX"):
        pytest.skip("needs AVX2")
    library = compile_library(tmp_path, "cpu_without_tensorflow.cc", "-O1", *flags)
    assert renderer_cases.failures(native.Kernels(library)) == {}


def test_cuda_check_passes_right_kernels_and_fails_wrong_ones(tmp_path, capsys, monkeypatch):
    pytest.importorskip("torch")
    from support import cuda_check

    kernels = cuda_check.DeviceKernels(compile_library(tmp_path, "cuda_on_host.cc"), "cpu")
    scene = Scene(batch=2, parts=3, template=4, canvas=(8, 6))
    assert cuda_check.check(kernels, scene, seconds=0.01) == 0
    assert "| render, C=3 |" in capsys.readouterr().out

    monkeypatch.setattr(renderer_cases, "CASES", dict([*renderer_cases.CASES.items()][:2]))
    with monkeypatch.context() as patch:
        patch.setattr(kernels, "download", lambda array: 1.01 * array.numpy())
        assert cuda_check.check(kernels, scene) == 1
        assert "0 of 2 cases match" in capsys.readouterr().out

    warp = cuda_check.torch_renderer.warp
    monkeypatch.setattr(cuda_check.torch_renderer, "warp", lambda *inputs: warp(*inputs).flip(-1))
    assert cuda_check.check(kernels, scene) == 1
    assert "differs from PyTorch's" in capsys.readouterr().out


def test_cuda_check_imports_no_tensorflow_and_says_what_it_lacks():
    command = [sys.executable, "-X", "importtime", "-m", "support.cuda_check"]
    variables = os.environ | {"PYTHONPATH": f".{os.pathsep}tests", "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(
        command, env=variables, cwd=SUPPORT.parents[1], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert "tensorflow" not in imported
    assert result.returncode == 2
    assert "a CUDA build of" in result.stderr
