"""What a TFP user expects of any distribution, asked of each of ours."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from numpy.testing import assert_allclose, assert_array_equal

from tf_caps import distributions
from tf_caps.distributions import ConstellationMixture, TemplateMixture, VoteMixture
from tf_caps.errors import UsageError

tfd = tfp.distributions

# For each class: its constructor, its event shape, and its parameters' trailing shapes.
VOTES = {"votes": (3, 4, 2), "scales": (3, 4), "presence": (3, 4)}
TEMPLATES = {"templates": (2, 3, 4, 2), "alpha_logits": (2, 3, 4), "poses": (2, 2, 3)}
TEMPLATES |= {"presence": (2,), "colors": (2, 2), "background": (), "scale": ()}
CASES = {
    TemplateMixture: (functools.partial(TemplateMixture, image_size=(4, 5)), (4, 5, 2), TEMPLATES),
    VoteMixture: (VoteMixture, (4, 2), VOTES),
    ConstellationMixture: (ConstellationMixture, (2,), VOTES),
}


class Case:
    def __init__(self, cls):
        self.make, self.event, self.shapes = CASES[cls]
        self.first = next(iter(self.shapes))
        self.scale = "scale" if "scale" in self.shapes else "scales"
        self.random = np.random.default_rng(0)

    def parameters(self, batch=(), dtype="float32", **batches):
        values = {
            name: self.random.uniform(0.2, 0.9, batches.get(name, batch) + shape)
            for name, shape in self.shapes.items()
        }
        if "poses" in values:
            values["poses"] = 0.5 * (values["poses"] - 0.55) + 0.7 * np.eye(2, 3)
        return {name: np.asarray(value, dtype) for name, value in values.items()}

    def value(self, *batch, dtype="float32"):
        return self.random.uniform(size=batch + self.event).astype(dtype)


@pytest.fixture(params=CASES, ids=lambda cls: cls.__name__)
def case(request):
    return Case(request.param)


def test_every_public_distribution_is_listed():
    public = [getattr(distributions, name) for name in distributions.__all__]
    assert {cls for cls in public if issubclass(cls, tfd.Distribution)} == set(CASES)


def test_batches_broadcast_as_if_each_member_stood_alone(case):
    parameters = case.parameters(**{case.first: (2, 1), "presence": (3,)})
    mixture, values = case.make(**parameters), case.value(4, 1, 3)
    assert mixture.batch_shape == tuple(mixture.batch_shape_tensor()) == (2, 3)
    assert mixture.event_shape == tuple(mixture.event_shape_tensor()) == case.event
    assert mixture.sample([5, 1], seed=(0, 1)).shape == (5, 1, 2, 3, *case.event)

    log_prob, mean = mixture.log_prob(values), mixture.mean()
    assert log_prob.shape == mixture.posterior_marginal(values).batch_shape[:3] == (4, 2, 3)
    for i, j in np.ndindex(2, 3):
        member = {case.first: parameters[case.first][i, 0], "presence": parameters["presence"][j]}
        alone = case.make(**parameters | member)
        assert_allclose(log_prob[:, i, j], alone.log_prob(values[:, 0, j]), rtol=1e-5)
        assert_allclose(mean[i, j], alone.mean(), atol=1e-6)


@pytest.mark.parametrize("index", [1, np.s_[:, 1:], np.s_[..., None], np.s_[-1, ::2]])
def test_slicing(case, index):
    mixture = case.make(**case.parameters((2, 3), **{case.first: (), "presence": (3,)}))
    value = case.value()
    assert_allclose(mixture[index].log_prob(value), mixture.log_prob(value)[index], rtol=1e-5)


def test_copy_replaces_only_what_is_named(case):
    parameters, value = case.parameters((2,)), case.value()
    change = {case.scale: 2 * parameters[case.scale]}
    copied = case.make(**parameters).copy(**change)
    assert_array_equal(copied.log_prob(value), case.make(**parameters | change).log_prob(value))


def test_stateless_seeds_repeat_and_members_draw_independently(case):
    mixture = case.make(**case.parameters())
    first = mixture.sample(3, seed=(1, 2))
    assert_array_equal(first, mixture.sample(3, seed=(1, 2)))
    assert np.all(first != mixture.sample(3, seed=(1, 3)))
    assert np.all(mixture.sample() != mixture.sample())

    twins = mixture.copy(presence=tf.stack([mixture.presence] * 2)).sample(seed=(1, 2))
    assert np.all(twins[0] != twins[1])


def test_samples_have_the_stated_moments(case):
    mixture, count = case.make(**case.parameters((2,))), 20_000
    samples = mixture.sample(count, seed=(3, 4)).numpy()
    assert np.all(abs(samples.mean(0) - mixture.mean()) < 4.5 * mixture.stddev() / count**0.5)
    assert_allclose(samples.var(0), mixture.variance(), rtol=0.08)


def test_density_is_normalised_and_agrees_with_samples(case):
    # For x drawn from p, and any other density q, the mean of q(x) / p(x) is 1.
    parameters = case.parameters()
    p = case.make(**parameters)
    q = p.copy(presence=parameters["presence"] ** 2, **{case.scale: 0.95 * parameters[case.scale]})
    samples = p.sample(5000, seed=(5, 6))
    ratios = np.exp(q.log_prob(samples) - p.log_prob(samples))
    assert 0.02 < ratios.std() < 1
    assert abs(ratios.mean() - 1) < 4 * ratios.std() / len(ratios) ** 0.5


def test_float64_gradients_match_finite_differences(case):
    parameters = case.parameters(dtype="float64", presence=(2,))
    value = case.value(dtype="float64")
    variables = {name: tf.Variable(array) for name, array in parameters.items()}
    mixture = case.make(**variables)
    assert mixture.sample(seed=(0, 0)).dtype == mixture.mean().dtype == tf.float64
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(mixture.log_prob(value))

    for name, gradient in tape.gradient(total, variables).items():
        step = 1e-6 * case.random.normal(size=parameters[name].shape)
        above, below = (
            np.sum(case.make(**parameters | {name: parameters[name] + s}).log_prob(value))
            for s in (step, -step)
        )
        assert_allclose(np.sum(tf.convert_to_tensor(gradient) * step), (above - below) / 2, 1e-5)


@pytest.mark.parametrize("kind", ["tf", "keras", "transformed"])
def test_variables_given_before_the_tape_are_read_late(case, kind):
    parameters, value = case.parameters(), case.value()
    scale = {
        "tf": tf.Variable,
        "keras": keras.Variable,
        "transformed": lambda x: tfp.util.TransformedVariable(x, tfp.bijectors.Softplus()),
    }[kind](parameters[case.scale])
    mixture = case.make(**parameters | {case.scale: scale})
    scale.assign(parameters[case.scale] * 2)

    (variable,) = mixture.trainable_variables
    with tf.GradientTape() as tape:
        log_prob = mixture.log_prob(value)
    assert np.any(tape.gradient(log_prob, variable) != 0)
    doubled = case.make(**parameters | {case.scale: parameters[case.scale] * 2})
    assert_allclose(log_prob, doubled.log_prob(value), rtol=1e-5)


@pytest.mark.parametrize("absent", [np.s_[:1], np.s_[:]], ids=["some", "all"])
def test_gradients_are_finite_at_zero_presence(case, absent):
    parameters = case.parameters()
    parameters["presence"][absent] = 0
    variables = {name: tf.Variable(array) for name, array in parameters.items()}
    with tf.GradientTape() as tape:
        log_prob = case.make(**variables).log_prob(case.value())
    assert -1e3 < log_prob < 1e3
    for gradient in tape.gradient(log_prob, variables).values():
        assert np.isfinite(tf.convert_to_tensor(gradient)).all()


def test_passes_into_and_out_of_tf_function_without_retracing(case):
    @tf.function
    def score_and_slice(mixture, value):
        return mixture.log_prob(value), mixture[1]

    for _ in range(2):
        mixture, value = case.make(**case.parameters((2,))), case.value()
        log_prob, second = score_and_slice(mixture, value)
        assert_allclose(log_prob, mixture.log_prob(value), rtol=1e-5)
        assert_allclose(second.log_prob(value), log_prob[1], rtol=1e-5)
    assert score_and_slice.experimental_get_tracing_count() == 1


@pytest.mark.parametrize("known_rank", [True, False])
def test_traces_with_unknown_batch_shape(case, known_rank):
    parameters, values = case.parameters(presence=(3,)), case.value(3)

    def methods(presence, value):
        mixture = case.make(**parameters | {"presence": presence})
        return mixture.log_prob(value), mixture.mean(), mixture.sample(2, seed=(1, 1))

    arguments = (parameters["presence"], values)
    signature = [tf.TensorSpec([None, *x.shape[1:]] if known_rank else None) for x in arguments]
    traced = tf.function(methods, input_signature=signature, autograph=False)
    for got, expected in zip(traced(*arguments), methods(*arguments), strict=True):
        assert_allclose(got, expected, rtol=1e-5, atol=1e-6)


def test_compiles_under_xla_with_the_default_backend(case):
    parameters, value = case.parameters((2,)), case.value(2)
    variable = tf.Variable(parameters[case.first])
    mixture = case.make(**parameters | {case.first: variable})

    def methods():
        with tf.GradientTape() as tape:
            log_prob = mixture.log_prob(value)
        gradient = tf.convert_to_tensor(tape.gradient(log_prob, variable))
        return log_prob, gradient, mixture.sample(seed=(1, 2))

    *compiled, sample = tf.function(methods, jit_compile=True, autograph=False)()
    for got, expected in zip(compiled, methods()[:2], strict=True):
        assert_allclose(got, expected, rtol=1e-4, atol=1e-4)
    assert sample.shape == (2, *case.event)


def test_values_are_checked_only_under_validate_args(case):
    parameters = case.parameters()
    for name, factor, wanted in [
        ("presence", 9, r"in \[0, 1\]"),
        (case.scale, 0, "positive"),
        (case.first, np.nan, "finite"),
    ]:
        bad = parameters | {name: parameters[name] * np.float32(factor)}
        case.make(**bad)
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"`{name}` must be {wanted}"):
            case.make(**bad, validate_args=True)


def test_variables_are_validated_at_each_use(case):
    parameters = case.parameters()
    presence = tf.Variable(parameters["presence"])
    mixture = case.make(**parameters | {"presence": presence}, validate_args=True)
    posterior = tf.function(lambda: mixture.posterior_marginal(case.value()).logits)
    posterior()
    presence.assign(-presence)
    for use in (posterior, mixture.mean):
        with pytest.raises(tf.errors.InvalidArgumentError, match="presence"):
            use()


def test_wrong_shapes_and_types_always_raise_and_show_both_sides(case):
    parameters = case.parameters()
    presence = parameters["presence"]
    with pytest.raises(UsageError, match=rf"`presence` has shape .*1\].*`{case.first}` has shape"):
        case.make(**parameters | {"presence": presence[..., :1]})
    with pytest.raises(UsageError, match=r"`presence` has shape \[\], but must be \[\.\.\., "):
        case.make(**parameters | {"presence": 0.5})
    with pytest.raises(UsageError, match=r"broadcast.*shape \[3, .*shape \[2, "):
        case.make(**case.parameters((2,), presence=(3,)))
    with pytest.raises(UsageError, match="but must be"):
        case.make(**parameters).log_prob(case.value()[..., :1])
    mixed = {"presence": tf.constant(presence), case.scale: tf.constant(1, tf.float64)}
    with pytest.raises(UsageError, match="`presence` is float32"):
        case.make(**parameters | mixed)
