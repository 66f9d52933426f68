"""Kernels outside TensorFlow: under sanitizers, at other vector widths, and CUDA's on the host."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from support import native, renderer_cases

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
    if flags and not (X86 and "__AVX2__" in build.cpu_units([], "")[-1].environment):
        pytest.skip("needs AVX2")
    library = compile_library(tmp_path, "cpu_without_tensorflow.cc", "-O1", *flags)
    assert renderer_cases.failures(native.Kernels(library)) == {}
