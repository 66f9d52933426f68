"""The sections that time the two ops, each with all its gradients."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from types import ModuleType

import tensorflow as tf

from experiments.benchmark.comparison import BACKENDS, Version, compare, require_agreement
from experiments.benchmark.machine import threads
from experiments.benchmark.scene import Arrays, Scene
from experiments.benchmark.table import Table
from tf_caps.ops import render_templates
from tf_caps.ops.backend import Backend
from tf_caps.ops.likelihood import template_log_likelihood
from tf_caps.ops.parts import Parts

Tensors = dict[str, tf.Tensor]
Operation = Callable[[Tensors, Backend], tf.Tensor]

# Pose gradients jump at texel borders, and rounding moves a few pixels across one.
_TOLERANCE = 1e-2
_TORCH_CHUNK = 16


def likelihood(small: bool) -> Table:
    scene = _scene(small)
    arrays = scene.likelihood_inputs()
    versions = {name: _pass(_likelihood, arrays, *how) for name, how in BACKENDS.items()}
    if baseline := _torch_renderer():
        versions["PyTorch"] = baseline.likelihood_pass(arrays)
        chunked = baseline.likelihood_pass(arrays, chunk=_TORCH_CHUNK)
        versions[f"PyTorch, {_TORCH_CHUNK} examples at a time"] = chunked
    require_agreement({name: version() for name, version in versions.items()}, _TOLERANCE)
    return Table("Likelihood and all gradients", f"{scene}.", compare(versions, small))


def poses(small: bool) -> Table:
    """What refining does: many small drawings of one image, whose templates stay as they are."""
    scene = _scene(small)
    if not small:
        scene = replace(
            scene, parts=14, template=9, canvas=(28, 28), sizes=(0.15, 0.4), mask="opacity"
        )
    arrays = scene.likelihood_inputs()
    arrays["images"] = arrays["images"][:1].repeat(scene.batch, 0)
    versions = {name: _pass(_likelihood, arrays, *how, "poses") for name, how in BACKENDS.items()}
    require_agreement({name: version() for name, version in versions.items()}, _TOLERANCE)
    versions["fused, all gradients"] = _pass(_likelihood, arrays, "fused", False)
    return Table("Likelihood and the gradient of poses", f"{scene}.", compare(versions, small))


def render(small: bool) -> Table:
    scene = _scene(small)
    arrays = scene.render_inputs()
    versions = {name: _pass(_render, arrays, *how) for name, how in BACKENDS.items()}
    if baseline := _torch_renderer():
        versions["PyTorch"] = baseline.render_pass(arrays)
    require_agreement({name: version() for name, version in versions.items()}, _TOLERANCE)
    versions["copying the canvases once"] = partial(tf.negative, tf.constant(arrays["upstream"]))
    return Table("Render and both gradients", f"{scene}.", compare(versions, small))


def variants(small: bool) -> Table:
    scene = _scene(small)
    scenes = {
        "alpha": scene,
        "opacity": replace(scene, mask="opacity"),
        "temperature": replace(scene, mask=None),
        "alpha, C=3": replace(scene, channels=3),
        "temperature, C=3": replace(scene, mask=None, channels=3),
        "alpha, templates for each example": replace(scene, shared=False),
        "alpha, parts span 25%": replace(scene, sizes=(0.25, 0.25)),
        "alpha, every part covers every pixel": replace(scene, sizes=(1.5, 1.5), shift=0),
    }
    return _fused_likelihoods("Variants of the fused likelihood", scenes, small)


def scaling(small: bool) -> Table:
    scene = _scene(small)
    height, width = scene.canvas
    scenes = {
        "base": scene,
        "10 times the batch": replace(scene, batch=10 * scene.batch),
        "10 times the parts": replace(scene, parts=10 * scene.parts),
        "10 times the pixels": replace(scene, canvas=(5 * height // 2, 4 * width)),
    }
    return _fused_likelihoods("Growth of the fused likelihood", scenes, small)


def _fused_likelihoods(title: str, scenes: dict[str, Scene], small: bool) -> Table:
    for name, scene in scenes.items():
        # The reference needs gigabytes for the larger scenes, so it checks two examples.
        few = _tensors(replace(scene, batch=2).likelihood_inputs())
        results = partial(_differentiate, _likelihood, few)
        require_agreement({"reference": results("reference"), name: results("fused")}, _TOLERANCE)
    versions = {
        name: _pass(_likelihood, scene.likelihood_inputs(), "fused", xla=False)
        for name, scene in scenes.items()
    }
    note = f"With all gradients. The first row has {next(iter(scenes.values()))}."
    return Table(title, note, compare(versions, small))


def _scene(small: bool) -> Scene:
    return Scene(batch=3, parts=2, template=4, canvas=(8, 6)) if small else Scene()


def _likelihood(x: Tensors, backend: Backend) -> tf.Tensor:
    return template_log_likelihood(x["images"], Parts._make(map(x.get, Parts._fields)), backend)


def _render(x: Tensors, backend: Backend) -> tf.Tensor:
    return render_templates(x["templates"], x["poses"], x["upstream"].shape[2:4], backend)


def _pass(
    operation: Operation, arrays: Arrays, backend: Backend, xla: bool, *wanted: str
) -> Version:
    inputs = _tensors(arrays)
    function = tf.function(
        lambda x: _differentiate(operation, x, backend, *wanted), jit_compile=xla, autograph=False
    )
    return partial(function.get_concrete_function(inputs), inputs)


def _differentiate(
    operation: Operation, x: Tensors, backend: Backend, *wanted: str
) -> tuple[tf.Tensor, Tensors]:
    """The output, and the gradients of its sum weighted by "upstream" if there is one."""
    sources = {name: x[name] for name in wanted or x}
    with tf.GradientTape() as tape:
        tape.watch(sources)
        output = operation(x, backend)
    gradients = tape.gradient(output, sources, x.get("upstream"))
    return output, {name: each for name, each in gradients.items() if each is not None}


def _tensors(arrays: Arrays) -> Tensors:
    return {name: tf.constant(array) for name, array in arrays.items()}


@cache
def _torch_renderer() -> ModuleType | None:
    if not find_spec("torch"):
        advice = "PyTorch is not installed, so its rows are left out. Install tf-caps[benchmark]."
        logging.getLogger(__name__).warning(advice)
        return None
    import torch

    from experiments.benchmark import torch_renderer

    torch.set_num_threads(threads())
    return torch_renderer
