"""Both back ends against the oracle, and the oracle against hand-worked values and differences."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from scipy import stats
from support import oracle
from support.backends import Version, log_likelihood, tensors
from support.renderer_cases import CASES, disagreements, likelihood_errors, render_errors

from experiments.benchmark.scene import Scene
from tf_caps.ops import render_templates
from tf_caps.ops.likelihood import template_log_likelihood
from tf_caps.ops.parts import Parts

both_backends = pytest.mark.parametrize("backend", ["fused", "reference"])
every_variant = pytest.mark.parametrize("variant", oracle.VARIANTS)


@both_backends
@pytest.mark.parametrize("name", CASES)
def test_matches_the_oracle(backend, name):
    assert disagreements(Version(backend), CASES[name]) == {}


@every_variant
def test_float64_matches_the_oracle_to_rounding(variant):
    inputs, version = oracle.random_case(1, variant, channels=2), Version("auto", dtype=tf.float64)
    errors = likelihood_errors(version, inputs) | render_errors(version, inputs)
    assert max(errors.values()) < 1e-11


def test_the_reference_matches_the_oracle_under_xla():
    version = Version("auto", partial(tf.function, jit_compile=True))
    assert disagreements(version, CASES["alpha-bad-poses"]) == {}


@every_variant
@pytest.mark.parametrize("wrap", [tf.function, lambda function: function], ids=["graph", "eager"])
def test_equal_weights_take_the_single_pass_to_the_same_gradients(variant, wrap):
    inputs = oracle.random_case(2, variant, channels=3)
    errors = likelihood_errors(Version("fused", wrap), inputs, np.full(3, -0.25))
    assert max(errors.values()) < 1e-4


@every_variant
def test_gradients_of_the_oracle_match_finite_differences(variant):
    rng = np.random.default_rng(0)
    case = oracle.random_case(3, variant, channels=2, shared=(True, False))
    upstream = rng.normal(size=3)
    for name, gradient in oracle.log_likelihood_and_gradients(case, upstream)[1].items():
        step = 1e-7 * rng.normal(size=gradient.shape)
        ahead, behind = (
            oracle.log_likelihood(case | {name: case[name] + s}) for s in (step, -step)
        )
        assert np.vdot(gradient, step) == pytest.approx((ahead - behind) @ upstream / 2, 1e-5), name


@every_variant
def test_fused_gradients_match_finite_differences_of_fused_values(variant):
    case = oracle.random_case(4, variant)
    _, gradients = Version("fused").likelihood(case, np.ones(3))
    for name, gradient in gradients.items():
        step = 1e-3 * np.sign(gradient)  # uphill in every entry, to stand clear of rounding
        ahead, behind = (
            log_likelihood(tensors(case | {name: case[name] + s}), "fused") for s in (step, -step)
        )
        difference = np.sum(ahead - behind) / 2
        assert np.vdot(gradient, step) == pytest.approx(difference, rel=0.05, abs=2e-5), name


@both_backends
def test_a_pose_takes_the_template_to_the_canvas(backend):
    template = np.arange(1, 7, dtype=np.float32).reshape(1, 2, 3, 1)

    def draw(pose, size):
        return render_templates(template, [[pose]], size, backend)[0, 0, :, :, 0]

    close = partial(np.testing.assert_allclose, atol=1e-5)
    close(draw([[1, 0, 0], [0, 1, 0]], (2, 3)), [[1, 2, 3], [4, 5, 6]])
    close(draw([[1, 0, 1], [0, 1, 0]], (2, 3)), [[0, 1, 2], [0, 4, 5]])
    close(draw([[0, -1, 0], [1, 0, 0]], (3, 2)), [[4, 1], [5, 2], [6, 3]])
    close(draw([[1, 0, 0.5], [0, 1, 0]], (1, 3)), [[1.25, 3, 4]])


@both_backends
def test_one_pixel_is_a_mixture_of_two_gaussians(backend):
    inputs = {
        "images": [[[[0.3]]]],
        "templates": np.full((1, 1, 2, 2, 1), 0.8),
        "alpha_logits": np.full((1, 1, 2, 2), np.log(6)),
        "poses": [[np.eye(2, 3)]],
        "presence": [[0.5]],
        "colors": [[[0.5]]],
        **{"background": [0.1], "background_logit": [0], "scale": [0.2], "temperature": [1]},
    }
    density = 0.75 * stats.norm.pdf(0.3, 0.4, 0.2) + 0.25 * stats.norm.pdf(0.3, 0.1, 0.2)
    actual = log_likelihood(tensors({k: np.array(v) for k, v in inputs.items()}), backend)
    np.testing.assert_allclose(actual, [np.log(density)], rtol=1e-5)


@every_variant
@pytest.mark.parametrize("name", ["images", "presence", "colors", "scale", "background"])
def test_nan_spoils_its_own_example_and_no_other(variant, name):
    case = oracle.random_case(5, variant)
    clean = log_likelihood(tensors(case), "fused")
    case[name][0] = np.nan
    values, _ = Version("fused").likelihood(case, np.ones(3))
    assert np.isnan(values[0])
    np.testing.assert_allclose(values[1:], clean[1:], rtol=1e-6)


def test_the_same_inputs_give_the_same_bits():
    case = oracle.random_case(6, batch=33, parts=20, canvas=(20, 20))
    upstream = np.random.default_rng(0).normal(size=(33, 20, 20, 20, 1))
    version = Version("fused")

    def bits():
        results = [version.likelihood(case, w) for w in (np.ones(33), upstream[:, 0, 0, 0, 0])]
        results.append(version.render(case["templates"], case["poses"], upstream))
        return b"".join(result.numpy().tobytes() for result in tf.nest.flatten(results))

    with tf.device("/CPU:0"):  # a GPU adds in any order
        assert len({bits() for _ in range(10)}) == 1


@pytest.mark.parametrize("op", [*oracle.VARIANTS, "render"])
def test_second_derivatives_match_differences_of_the_oracles_gradients(op):
    rng = np.random.default_rng(0)
    case = oracle.random_case(7, op.replace("render", "alpha"))

    def true_gradients(x):
        """Of half the squared output, so that the upstream gradient varies too."""
        if op != "render":
            return oracle.log_likelihood_and_gradients(x, oracle.log_likelihood(x))[1]
        canvases = oracle.render(x["templates"], x["poses"], (9, 7))
        gradients = oracle.render_gradients(x["templates"], x["poses"], canvases)
        return dict(zip(("templates", "poses"), gradients, strict=True))

    direction = {name: rng.normal(size=d.shape) for name, d in true_gradients(case).items()}
    ahead, behind = (
        true_gradients(case | {name: case[name] + step * d for name, d in direction.items()})
        for step in (1e-7, -1e-7)
    )
    inputs = tensors(case)
    sources = {name: inputs[name] for name in direction}
    with tf.GradientTape() as outer:
        outer.watch(sources)
        with tf.GradientTape() as inner:
            inner.watch(sources)
            if op == "render":
                output = render_templates(inputs["templates"], inputs["poses"], (9, 7), "fused")
            else:
                output = log_likelihood(inputs, "fused")
            loss = tf.nn.l2_loss(output)
        first = inner.gradient(loss, sources)
    for name, second in outer.gradient(first, sources, tensors(direction)).items():
        assert oracle.relative_error(second, (ahead[name] - behind[name]) / 2e-7) < 1e-3, name


@pytest.mark.parametrize("traced", [False, True])
def test_skipping_the_texels_changes_no_gradient_that_is_asked_for(traced):
    x = {
        name: tf.constant(each) for name, each in Scene(3, 2, 4, (8, 6)).likelihood_inputs().items()
    }

    def gradients(backend, inner_names):
        with tf.GradientTape() as tape:
            tape.watch([x[name] for name in inner_names])
            value = template_log_likelihood(
                x["images"], Parts._make(map(x.get, Parts._fields)), backend
            )
        return tape.gradient(value, [x[name] for name in inner_names], tf.constant([1.0, 2.0, 3.0]))

    for names in (["poses"], ["poses", "templates"], ["presence", "alpha_logits"]):
        function = tf.function(gradients, autograph=False) if traced else gradients
        for ours, theirs in zip(
            function("fused", names), gradients("reference", names), strict=True
        ):
            np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)
