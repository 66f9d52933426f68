"""What programs may rely on, as lines of text that a later release must still give.

At a release, `PYTHONPATH=tests python -m support.surface >> tests/released.txt` adds its lines.
"""

import argparse
import dataclasses
import inspect
import pkgutil
import runpy
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest import mock

import tensorflow as tf

import tf_caps
from tf_caps.models import MODEL_NAMES, get_family

TESTS = Path(__file__).parents[1]
SCRIPTS = Path(tf_caps.__file__).parents[1] / "scripts"
_NEEDS_TORCH = "tf_caps.benchmark.torch_renderer"


def released(kind):
    lines = (TESTS / "released.txt").read_text().splitlines()
    return {line for line in lines if line.startswith(f"{kind} ")}


def module_names():
    found = pkgutil.walk_packages(tf_caps.__path__, "tf_caps.")
    return ["tf_caps", *(each.name for each in found if each.name != _NEEDS_TORCH)]


def names(modules):
    for module in modules:
        yield f"name {module}"
        for name in getattr(import_module(module), "__all__", ()):
            yield f"name {module} {name}"
            value = getattr(import_module(module), name)
            is_config = hasattr(value, "seed") and dataclasses.is_dataclass(value)
            is_error = isinstance(value, type) and issubclass(value, BaseException)
            if callable(value) and not (is_config or is_error):
                yield from _arguments(f"name {module} {name}", value)


def _arguments(owner, function):
    parameters = inspect.signature(function.__init__ if isinstance(function, type) else function)
    named = [p for p in parameters.parameters.values() if p.name != "self" and "*" not in str(p)[0]]
    yield f"{owner} needs ({', '.join(p.name for p in named if p.default is p.empty)})"
    for place, each in enumerate(named):
        default = "" if each.default is each.empty else f"={each.default!r}"
        yield f"{owner} {'*' if each.kind is each.KEYWORD_ONLY else place} {each.name}{default}"


class _Parsing(BaseException):
    pass


@cache
def parser_of(script):
    """What scripts/SCRIPT.py parses its command line with."""

    def stop(parser, *_):
        raise _Parsing(parser)

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", stop),
        mock.patch.object(sys, "path", [str(SCRIPTS), *sys.path]),
        mock.patch.dict("os.environ"),
    ):
        try:
            runpy.run_path(str(SCRIPTS / f"{script}.py"), run_name="__main__")
        except _Parsing as found:
            (parser,) = found.args
    verbs = [each for each in parser._actions if isinstance(each, argparse._SubParsersAction)]
    return verbs[0].choices[script] if verbs else parser


def flags():
    for script in sorted(path.stem for path in SCRIPTS.glob("[!_]*.py")):
        for action in parser_of(script)._actions:
            if action.dest != "help":
                flag = action.option_strings[-1] if action.option_strings else action.dest
                yield f"flag {script} {flag}"
                yield from (f"flag {script} {flag} {choice}" for choice in action.choices or ())


def keys():
    for model in MODEL_NAMES:
        family = get_family(model)
        yield from (f"key {model} --preset={name}" for name in family.presets)
        for use, kind in (("train", family.presets["quick"]), ("predict", family.predict_settings)):
            yield from (
                f"key {model} {use} {f.name}={f.default!r}" for f in dataclasses.fields(kind)
            )


def exports(name, model):
    """The inputs and outputs of the model's signatures."""
    serving = get_family(name).serving(model)
    inputs = {
        key: tf.zeros([1, *spec.shape[1:]], spec.dtype) for key, spec in serving.inputs.items()
    }
    found = {"input": inputs, "output": serving.predict(**inputs), "lite": serving.encode(**inputs)}
    for role, tensors in found.items():
        for key, value in tensors.items():
            yield f"export {name} {role} {key} {value.dtype.name} {value.shape[1:]}"
    if serving.image_shape:
        yield f"export {name} serving_bytes"


if __name__ == "__main__":
    lines = [*names(module_names()), *flags(), *keys()]
    for name in MODEL_NAMES:
        lines += exports(name, tf_caps.load(min(TESTS.glob(f"stored_runs/*/{name}"))))
    known = set((TESTS / "released.txt").read_text().splitlines())
    sys.stdout.writelines(f"{line}\n" for line in lines if line not in known)
