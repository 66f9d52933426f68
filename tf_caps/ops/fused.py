"""Calls the compiled ops, and tells TensorFlow their derivatives."""

from collections.abc import Callable, Sequence

import tensorflow as tf
from tensorflow.python.eager import record  # no public call says whether a tape is watching

from tf_caps.ops import library, reference
from tf_caps.ops.parts import Parts, Variant

_Gradients = list[tf.Tensor | None]

# The likelihood op's inputs, in order.
_INPUTS = (
    *("images", "templates", "mask", "poses", "presence", "colors"),
    *("background", "background_logit", "scale", "temperature"),
)
_UNUSED = {
    "alpha": ("temperature",),
    "opacity": ("temperature",),
    "temperature": ("mask", "background_logit"),
}


def render(templates: tf.Tensor, poses: tf.Tensor, image_size: Sequence[int]) -> tf.Tensor:
    """The twin of `reference.render`."""
    height, width = image_size
    return library.ops().tf_caps_render(templates, poses, height=height, width=width)


def log_likelihood(images: tf.Tensor, parts: Parts) -> tf.Tensor:
    """The twin of `reference.log_likelihood`."""
    mask = tf.zeros([0]) if parts.mask is None else parts.mask
    named = {**parts._asdict(), "images": images, "mask": mask}
    inputs = [named[name] for name in _INPUTS]
    # The CPU kernel finds gradients in the same pass as the value, if they will be wanted. In a
    # graph it sees that for itself.
    expect_gradient = not tf.executing_eagerly() or record.should_record_backprop(inputs)
    is_taped = record.should_record_backprop(inputs)
    texels = not is_taped or record.should_record_backprop([parts.templates, mask])
    outputs = library.ops().tf_caps_log_likelihood(
        *inputs, weighting=parts.variant, expect_gradient=expect_gradient, texels=texels
    )
    return outputs.log_likelihood


@tf.RegisterGradient("TfCapsRender")
def _render_gradient(op: tf.Operation, upstream: tf.Tensor) -> _Gradients:
    height, width = op.get_attr("height"), op.get_attr("width")
    return list(library.ops().tf_caps_render_grad(*op.inputs, upstream, height=height, width=width))


@tf.RegisterGradient("TfCapsLogLikelihood")
def _likelihood_gradient(op: tf.Operation, upstream: tf.Tensor, _: tf.Tensor) -> _Gradients:
    variant = _variant(op)
    # The tape that asks now says what it has no use for. It may be another than was watching then.
    skipped = getattr(op, "skip_input_indices", None) or ()
    texels = not {_INPUTS.index("templates"), _INPUTS.index("mask")}.issubset(skipped)
    saved = op.outputs[1] if op.get_attr("texels") or not texels else tf.zeros([0])
    gradients = library.ops().tf_caps_log_likelihood_grad(
        *op.inputs, upstream, saved, weighting=variant, texels=texels
    )
    named = zip(_INPUTS, gradients, strict=True)
    return [None if name in _UNUSED[variant] else gradient for name, gradient in named]


@tf.RegisterGradient("TfCapsRenderGrad")
def _render_second_derivative(op: tf.Operation, *weights: tf.Tensor) -> _Gradients:
    def function(templates: tf.Tensor, poses: tf.Tensor) -> tf.Tensor:
        return reference.render(templates, poses, (op.get_attr("height"), op.get_attr("width")))

    return _second_derivative(function, op.inputs, weights)


@tf.RegisterGradient("TfCapsLogLikelihoodGrad")
def _likelihood_second_derivative(op: tf.Operation, *weights: tf.Tensor) -> _Gradients:
    def function(
        images: tf.Tensor, templates: tf.Tensor, mask: tf.Tensor, *rest: tf.Tensor
    ) -> tf.Tensor:
        alpha_logits = mask if _variant(op) == "alpha" else None
        opacity = mask if _variant(op) == "opacity" else None
        return reference.log_likelihood(images, Parts(templates, alpha_logits, opacity, *rest))

    *inputs, _saved = op.inputs
    return [*_second_derivative(function, inputs, weights), None]


def _second_derivative(
    function: Callable[..., tf.Tensor],
    inputs_and_upstream: Sequence[tf.Tensor],
    weights: Sequence[tf.Tensor | None],
) -> _Gradients:
    """Differentiates a gradient op by way of the reference: right, at the reference's cost."""
    # Copies keep apart two arguments that are the same tensor.
    *inputs, upstream = sources = [tf.identity(tensor) for tensor in inputs_and_upstream]
    with tf.GradientTape() as outer:
        outer.watch(sources)
        with tf.GradientTape() as inner:
            inner.watch(inputs)
            output = function(*inputs)
        gradients = inner.gradient(output, inputs, upstream)
    pairs = zip(gradients, weights, strict=True)
    used = [pair for pair in pairs if pair[0] is not None and pair[1] is not None]
    return outer.gradient([gradient for gradient, _ in used], sources, [w for _, w in used])


def _variant(op: tf.Operation) -> Variant:
    return tf.compat.as_str(op.get_attr("weighting"))
