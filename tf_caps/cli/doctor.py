"""Check this installation, and say what to do about each problem."""

import argparse
import platform
import shutil
import textwrap
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from typing import NamedTuple

import tf_caps
from tf_caps.cli.terminal import import_tensorflow_quietly
from tf_caps.ops import build

_PACKAGES = ("tensorflow", "keras", "tensorflow-probability", "tf-keras", "numpy")
_EXTRAS = {
    "faces": (("mtcnn",), "find the face in an ordinary photo"),
    "pretrained": (("huggingface_hub", "safetensors"), "start MLCR from ImageNet"),
}
_REINSTALL = "Run `pip check`, or install tf_caps in a new virtual environment."


class Finding(NamedTuple):
    """Something that was checked. It has a `fix` unless all is well."""

    topic: str
    state: str
    fix: str = ""
    is_optional: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It builds the fused op if that is still to do. A problem gives exit code 1."


def run(arguments: argparse.Namespace) -> int:
    problems = 0
    for finding in diagnose():
        status = "ok" if not finding.fix else "note" if finding.is_optional else "PROBLEM"
        problems += status == "PROBLEM"
        print(f"{status:<8} {finding.topic:<23} {finding.state}", flush=True)
        if finding.fix:
            print(textwrap.indent(finding.fix, " " * 9))
    print(f"\n{problems or 'No'} problem{'s' * (problems != 1)} found.")
    return int(problems > 0)


def diagnose() -> Iterator[Finding]:
    yield Finding("tf_caps", tf_caps.__version__)
    yield Finding("python", f"{platform.python_version()} on {platform.platform(terse=True)}")
    yield from map(_package, _PACKAGES)
    yield from map(_extra, _EXTRAS)
    yield _compiler()
    yield (imports := _imports())
    if not imports.fix:
        yield _gpus()
        yield _back_end()


def _package(name: str) -> Finding:
    try:
        return Finding(name, metadata.version(name))
    except metadata.PackageNotFoundError:
        return Finding(name, "not installed", _REINSTALL)


def _extra(name: str) -> Finding:
    modules, purpose = _EXTRAS[name]
    if all(map(find_spec, modules)):
        return Finding(f"extra: {name}", "installed")
    fix = f"To {purpose}, run `pip install '.[{name}]'` in a copy of tf_caps."
    return Finding(f"extra: {name}", "not installed", fix, is_optional=True)


def _compiler() -> Finding:
    try:
        return Finding("compiler", f"{build.cxx_version()}, for {build.vector_instructions()}")
    except build.BuildError as error:
        return Finding("compiler", "none that works", str(error))


def _imports() -> Finding:
    choose = 'Set KERAS_BACKEND=tensorflow, or "backend" in ~/.keras/keras.json.'
    try:
        import_tensorflow_quietly()
        import keras

        if (backend := keras.backend.backend()) != "tensorflow":
            return Finding("imports", f"Keras runs on {backend}", choose)
        import tf_caps.distributions  # noqa: F401
    except Exception as error:  # a broken installation can raise anything
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        is_other_backend = getattr(error, "name", None) in ("jax", "torch", "openvino")
        return Finding("imports", cause, choose if is_other_backend else _REINSTALL)
    return Finding("imports", "TensorFlow, Keras and TFP work together")


def _gpus() -> Finding:
    import tensorflow as tf

    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    if names := [found.get("device_name", "unnamed") for found in details]:
        return Finding("gpu", ", ".join(names))
    if not shutil.which("nvidia-smi"):
        return Finding("gpu", "none, so the CPU does the work")
    fix = "To use one, run `pip install 'tensorflow[and-cuda]'` and check CUDA_VISIBLE_DEVICES."
    return Finding("gpu", "NVIDIA's driver is here, but TensorFlow sees no GPU", fix, True)


def _back_end() -> Finding:
    from tf_caps.ops.backend import why_unavailable

    if reason := why_unavailable():
        return Finding("back end", "reference, which is many times slower", reason)
    return Finding("back end", "fused")
