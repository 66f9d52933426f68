"""Wrong shapes are refused with both shapes shown, and right ones are known in a graph."""

import numpy as np
import pytest
import tensorflow as tf
from support import oracle
from support.backends import log_likelihood, tensors

from tf_caps.errors import UsageError
from tf_caps.ops import render_templates

WRONG_SHAPES = [
    ("poses", (3, 5, 2, 3), (1, 4, 4, 5, 1)),
    ("templates", (2, 4, 4, 5, 1), (3, 4, 2, 3)),
    ("alpha_logits", (1, 4, 5, 4), (1, 4, 4, 5, 1)),
    ("presence", (3, 1), (1, 4, 4, 5, 1)),
    ("colors", (3, 4, 3), (1, 4, 4, 5, 1)),
    ("scale", (2,), (3, 4, 2, 3)),
    ("images", (3, 9, 7, 3), (1, 4, 4, 5, 1)),
]


@pytest.mark.parametrize(("name", "shape", "other"), WRONG_SHAPES)
def test_a_wrong_static_shape_shows_both(name, shape, other):
    inputs = tensors(oracle.random_case(0) | {name: np.ones(shape)})
    with pytest.raises(UsageError) as raised:
        log_likelihood(inputs, "auto")
    assert all(str(part) in str(raised.value) for part in (name, list(shape), list(other)))


@pytest.mark.parametrize(("name", "shape"), [row[:2] for row in WRONG_SHAPES])
def test_the_kernel_checks_shapes_that_the_graph_did_not_know(name, shape):
    inputs = tensors(oracle.random_case(0) | {name: np.ones(shape)})
    unknown = {name: tf.TensorSpec(None) for name in inputs}
    function = tf.function(lambda x: log_likelihood(x, "fused"), input_signature=[unknown])
    shown = ",".join(map(str, shape))
    with pytest.raises(tf.errors.InvalidArgumentError, match=rf"{name} has shape \[{shown}\] .*\["):
        function(inputs)


@pytest.mark.parametrize(
    ("templates", "poses", "size", "message"),
    [
        ((4, 5, 5), (3, 4, 2, 3), (9, 9), "needs 5 axes"),
        ((4, 5, 5, 1), (3, 4, 3, 3), (9, 9), "top two rows"),
        ((4, 0, 5, 1), (3, 4, 2, 3), (9, 9), "at least one texel"),
        ((4, 5, 5, 1), (3, 4, 2, 3), (9, -1), "image_size"),
        ((4, 5, 5, 1), (3, 4, 2, 3), (9.5, 9), "image_size"),
        ((4, 5, 5, 1), (3, 4, 2, 3), 9, "image_size"),
    ],
)
def test_render_names_the_mistake(templates, poses, size, message):
    with pytest.raises(UsageError, match=message):
        render_templates(tf.ones(templates), tf.ones(poses), size)


def test_alpha_logits_and_opacity_exclude_each_other():
    inputs = tensors(oracle.random_case(0))
    with pytest.raises(UsageError, match="at most one"):
        log_likelihood(inputs | {"opacity": inputs["alpha_logits"]}, "auto")


def test_sizes_past_the_limits_are_refused():
    pose = tf.eye(2, 3, [1, 1])
    with pytest.raises(tf.errors.InvalidArgumentError, match='backend="reference"'):
        render_templates(tf.ones((1, 2, 2, 1)), pose, (1, 2**22 + 1), "fused")
    with pytest.raises(tf.errors.InvalidArgumentError, match='backend="reference"'):
        render_templates(tf.ones((1, 4096, 4096, 0)), pose, (2, 2), "fused")


@pytest.mark.parametrize("backend", ["fused", "reference"])
def test_one_graph_serves_any_batch_size(backend):
    def outputs(x):
        canvases = render_templates(x["templates"], x["poses"], (9, 7), backend)
        return canvases, log_likelihood(x, backend)

    specs = {
        k: tf.TensorSpec([None, *v.shape[1:]]) for k, v in tensors(oracle.random_case(0)).items()
    }
    graph = tf.function(outputs).get_concrete_function(specs)
    assert [output.shape.as_list() for output in graph.outputs] == [[None, 4, 9, 7, 1], [None]]
    for batch in (1, 5):
        case = oracle.random_case(batch, batch=batch)
        canvases, values = graph(tensors(case))
        expected = oracle.render(case["templates"], case["poses"], (9, 7))
        assert oracle.relative_error(canvases, expected) < 1e-5
        assert oracle.relative_error(values, oracle.log_likelihood(case)) < 1e-5
