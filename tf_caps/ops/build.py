"""Compiles custom_ops/ on first use, and caches the result. It imports no TensorFlow."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from tf_caps.cache import cache_folder, preferred_cache
from tf_caps.errors import UsageError

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "custom_ops"
SOURCES = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "custom_ops"

CPU_KERNELS = ("cpu_likelihood.cc", "cpu_render.cc", "cell_table.cc")
# No -ffast-math: the kernels rely on NaN, and on the order of their sums.
CPU_FLAGS = ("-std=c++17", "-O2", "-ffp-contract=fast", "-fno-math-errno")
CUDA_ARCHITECTURES = (75, 80, 86, 89, 90)


class BuildError(UsageError):
    """The fused op cannot be had on this machine. The message gives the reason and the fix."""


class Unit(NamedTuple):
    """One source file and how to compile it."""

    source: str
    command: Sequence[str]
    environment: str  # whatever else decides the result: versions and CPU features


def cpu_units(tensorflow_flags: Sequence[str], tensorflow_version: str) -> list[Unit]:
    """The op definitions, and the kernels for this machine's vector instructions."""
    command = _kernel_command()
    macros = _predefined_macros(command)
    kernels = [Unit(source, command, macros) for source in CPU_KERNELS]
    return [tensorflow_unit("ops.cc", tensorflow_flags, tensorflow_version), *kernels]


def vector_instructions() -> str:
    """The widest instruction set that the CPU kernels are built for."""
    macros = _predefined_macros(_kernel_command())
    known = {
        "__AVX512DQ__": "AVX-512",
        "__AVX2__": "AVX2",
        "__ARM_NEON": "NEON",
        "__SSE2__": "SSE2",
    }
    return next((name for macro, name in known.items() if macro in macros), "generic")


def _kernel_command() -> list[str]:
    native = ["-march=native"] if platform.machine() == "x86_64" else []
    return [*cxx(), *CPU_FLAGS, *native, "-fPIC", "-fvisibility=hidden"]


def tensorflow_unit(source: str, flags: Sequence[str], version: str) -> Unit:
    """A file that includes TensorFlow's headers: slow to compile, and not worth optimising."""
    command = [*cxx(), *flags, "-DNDEBUG", "-O0", "-w", "-fPIC", "-fvisibility-inlines-hidden"]
    return Unit(source, command, version + _predefined_macros(cxx()))


def cuda_unit(architectures: Sequence[int]) -> Unit:
    """The CUDA kernels for these GPUs, with PTX for any that is newer than nvcc."""
    known = sorted(map(int, re.findall(r"compute_(\d+)\b", _run([nvcc(), "--list-gpu-arch"]))))
    if min(architectures) < known[0]:
        raise BuildError(
            f"This nvcc builds for sm_{known[0]} and later, but a GPU is sm_{min(architectures)}. "
            "Set CUDA_HOME to an older CUDA toolkit."
        )
    fitting = sorted({max(each for each in known if each <= own) for own in architectures})
    targets = [f"-gencode=arch=compute_{a},code=[sm_{a},compute_{a}]" for a in fitting]
    command = [nvcc(), "-std=c++17", "-O2", "-Xcompiler=-fPIC", *targets]
    return Unit("cuda_launch.cu", command, _run([nvcc(), "--version"]))


def nvcc_link_flags(flags: Sequence[str]) -> list[str]:
    """A C++ compiler's link flags, for nvcc. It would split a path after -Xlinker at a space."""
    return [flag if flag.startswith("-L") else f"-Xlinker={flag}" for flag in flags]


def cxx() -> list[str]:
    command = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(command[0]):
        raise BuildError(
            f"The C++ compiler {command[0]!r} was not found. "
            "Install g++ or clang++, or name one in the variable CXX."
        )
    return command


def cxx_version() -> str:
    return _run([*cxx(), "--version"]).partition("\n")[0]


def nvcc() -> str:
    """That of the toolkit in CUDA_HOME if this is set, and otherwise the one on the PATH."""
    if toolkit := os.environ.get("CUDA_HOME"):
        if found := shutil.which(f"{toolkit}/bin/nvcc"):
            return found
        raise BuildError(f"{toolkit} has no bin/nvcc. Unset CUDA_HOME, or set it to a toolkit.")
    if found := shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc"):
        return found
    raise BuildError("nvcc was not found. Install the CUDA toolkit, or set CUDA_HOME to it.")


def shared_library(units: Sequence[Unit], linker: Sequence[str], flags: Sequence[str] = ()) -> Path:
    """Returns the library of `units`, compiling only what the cache lacks."""
    objects = [f"{Path(unit.source).stem}-{_unit_key(unit)}.o" for unit in units]
    name = f"tf_caps-{_digest([*objects, *linker, *flags])}.so"
    if os.access(preferred_cache() / name, os.R_OK):
        return preferred_cache() / name

    def compile_unit(unit: Unit, target: str) -> None:
        _produce(cache / target, [*unit.command, "-c", str(SOURCES / unit.source)])

    try:
        cache = cache_folder()
        with FileLock(cache / "build.lock"), ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(compile_unit, units, objects))
            _produce(cache / name, [*linker, "-shared", *(str(cache / o) for o in objects), *flags])
    except OSError as error:
        raise BuildError(f"{error}. Set TF_CAPS_CACHE to a folder that you can write.") from error
    return cache / name


def _produce(target: Path, command: Sequence[str]) -> None:
    """Runs a command unless its output exists. The output appears whole or not at all."""
    if target.exists():
        return
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        unfinished = Path(scratch) / target.name
        _run([*command, "-o", str(unfinished)])
        unfinished.replace(target)


def _run(command: Sequence[str]) -> str:
    result = subprocess.run(command, input="", capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        lines = result.stderr.strip().splitlines() or [f"exit code {result.returncode}"]
        reason = next((line for line in lines if "error" in line), lines[-1])
        raise BuildError(
            f"{command[0]} failed: {reason}\n"
            "Use a compiler that has C++17. The variable CXX chooses it; "
            "CUDA_HOME chooses nvcc, and NVCC_CCBIN the compiler that nvcc calls."
        )
    return result.stdout


def _predefined_macros(command: Sequence[str]) -> str:
    """These name the compiler's version and every CPU feature that it will use."""
    return "".join(sorted(_run([*command, "-dM", "-E", "-x", "c++", "-"]).splitlines()))


def _unit_key(unit: Unit) -> str:
    return _digest([*_texts(unit.source), *unit.command, unit.environment])


def _texts(source: str) -> list[str]:
    """The text of a source file, and of the headers of ours that it includes."""
    text = (SOURCES / source).read_text(encoding="utf-8")
    headers = re.findall(r'^#include "(\w+\.h)"', text, re.MULTILINE)
    return [text, *(included for header in headers for included in _texts(header))]


def _digest(strings: Sequence[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(strings))).hexdigest()[:16]
