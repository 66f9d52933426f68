"""Calls a library with the C functions of custom_ops/renderer.h, without TensorFlow.

`python -m support.native LIBRARY` compares one that works on host memory with the oracle.
"""

import ctypes
import sys

import numpy as np
from support import oracle, renderer_cases

FIELDS = (
    *("images", "templates", "masks", "poses", "presence", "colors"),
    *("background", "background_logit", "scale", "temperature"),
)


class Shape(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("B", "M", "h", "w", "H", "W", "C")),
        *((name, ctypes.c_bool) for name in ("shared_templates", "shared_masks")),
    )


class Tensors(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_void_p) for name in FIELDS)


class Kernels:
    """A version of the renderer for `renderer_cases`. A subclass can keep arrays elsewhere."""

    def __init__(self, library):
        self.library = ctypes.CDLL(str(library))

    def upload(self, array):
        return np.array(array, np.float32, order="C")

    def download(self, array):
        return array

    def address(self, array):
        return array.ctypes.data

    def likelihood(self, case, upstream):
        run, values, gradients = self.prepare_likelihood(case, upstream)
        run()
        results = {name: self.download(array) for name, array in gradients.items()}
        masks = results["masks"]
        return self.download(values), results | {"alpha_logits": masks, "opacity": masks}

    def render(self, templates, poses, upstream):
        run, canvases, gradients = self.prepare_render(templates, poses, upstream)
        run()
        return [self.download(array) for array in (canvases, *gradients.values())]

    def prepare_likelihood(self, case, upstream):
        """Returns a function that runs both passes, and the arrays that it fills."""
        masks = (case["alpha_logits"], case["opacity"], np.zeros(0))
        variant = next(index for index, mask in enumerate(masks) if mask is not None)
        arrays = case | {"masks": masks[variant]}
        shape = _shape(case["templates"], case["images"].shape, len(masks[variant]) == 1)
        inputs = {name: self.upload(arrays[name]) for name in FIELDS}
        gradients = {name: self._unwritten(arrays[name].shape) for name in FIELDS}
        values, upstream = self._unwritten(shape.B), self.upload(upstream)
        saved = self._unwritten(4 * case["images"].size + 8 * shape.B * shape.M)

        def run():
            self._call("log_likelihood", shape, variant, inputs, values, saved)
            self._call(
                "log_likelihood_gradients", shape, variant, inputs, saved, upstream, gradients
            )

        return run, values, gradients

    def prepare_render(self, templates, poses, upstream):
        shape = _shape(templates, (len(poses), *upstream.shape[2:]))
        inputs = {"templates": self.upload(templates), "poses": self.upload(poses)}
        gradients = {name: self._unwritten(tuple(array.shape)) for name, array in inputs.items()}
        canvases, upstream = self._unwritten(upstream.shape), self.upload(upstream)

        def run():
            self._call("render", shape, inputs, canvases)
            self._call("render_gradients", shape, inputs, upstream, gradients)

        return run, canvases, gradients

    def _unwritten(self, shape):
        return self.upload(np.full(shape, np.nan, np.float32))

    def _call(self, name, shape, *arguments):
        function = getattr(self.library, f"tf_caps_cuda_{name}")
        function.restype = ctypes.c_char_p
        error = function(None, ctypes.byref(shape), *map(self._to_c, arguments))
        if error:
            raise RuntimeError(f"{name}: {error.decode()}")

    def _to_c(self, argument):
        if isinstance(argument, int):
            return argument
        if isinstance(argument, dict):
            return ctypes.byref(Tensors(**{k: self.address(v) for k, v in argument.items()}))
        return ctypes.c_void_p(self.address(argument))


def _shape(templates, images_shape, shared_masks=False):
    batch, *canvas = images_shape
    return Shape(batch, *templates.shape[1:4], *canvas, len(templates) == 1, shared_masks)


class _Overrunning(Kernels):
    """Makes every output one number too short, to show that the sanitizer is watching."""

    def _unwritten(self, shape):
        return self.upload(np.zeros(np.prod(shape) - 1))


if __name__ == "__main__":
    if "--overrun" in sys.argv:
        _Overrunning(sys.argv[1]).likelihood(oracle.random_case(0), np.ones(3))
    failures = renderer_cases.failures(Kernels(sys.argv[1]))
    sys.exit(f"These disagree with the oracle: {failures}" if failures else 0)
