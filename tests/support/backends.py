"""A back end as a version of the renderer for `renderer_cases`."""

import tensorflow as tf
from support import oracle

from tf_caps.ops import render_templates
from tf_caps.ops.likelihood import template_log_likelihood
from tf_caps.ops.parts import Parts


def tensors(case, dtype=tf.float32):
    return {name: tf.cast(value, dtype) for name, value in case.items() if value is not None}


def log_likelihood(inputs, backend):
    parts = Parts._make(map(inputs.get, Parts._fields))
    return template_log_likelihood(inputs["images"], parts, backend)


def ops_in(backend):
    """The ops of ours in the graph of a likelihood."""
    function = tf.function(lambda x: log_likelihood(x, backend), autograph=False)
    graph = function.get_concrete_function(tensors(oracle.random_case(0))).graph
    return {op.type for op in graph.get_operations() if op.type.startswith("TfCaps")}


class Version:
    """`wrap` is applied to each function of tensors: `tf.function`, for instance."""

    def __init__(self, backend, wrap=lambda function: function, dtype=tf.float32):
        self.dtype = dtype

        def differentiated(function):
            def both(inputs, upstream):
                with tf.GradientTape() as tape:
                    tape.watch(inputs)
                    output = function(inputs, upstream.shape[2:4])
                return output, tape.gradient(output, inputs, upstream, "zero")

            return wrap(both)

        self._likelihood = differentiated(lambda x, _: log_likelihood(x, backend))
        self._render = differentiated(
            lambda x, size: render_templates(x["templates"], x["poses"], size, backend)
        )

    def likelihood(self, case, upstream):
        return self._likelihood(tensors(case, self.dtype), tf.cast(upstream, self.dtype))

    def render(self, templates, poses, upstream):
        inputs = tensors({"templates": templates, "poses": poses}, self.dtype)
        canvases, gradients = self._render(inputs, tf.cast(upstream, self.dtype))
        return canvases, gradients["templates"], gradients["poses"]
