import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from numpy.testing import assert_allclose
from scipy import stats

from tf_caps.distributions import ConstellationMixture

tfd = tfp.distributions

RANDOM = np.random.default_rng(1)
VOTES, POINTS = RANDOM.normal(size=(2, 3, 4, 2)), RANDOM.normal(size=(2, 5, 2))
SCALES, PRESENCE = RANDOM.uniform(0.2, 1, (2, 3, 4)), RANDOM.uniform(size=(2, 3, 4))
POINT_PRESENCE = np.array([[1.0, 0, 1, 1, 0], [0, 0, 0, 0, 0]])


def test_matches_a_mixture_of_stock_parts():
    stock = tfd.MixtureSameFamily(
        tfd.Categorical(logits=np.log(PRESENCE).reshape(2, 12)),
        tfd.Independent(tfd.Normal(VOTES.reshape(2, 12, 2), SCALES.reshape(2, 12, 1)), 1),
    )
    ours, points = ConstellationMixture(VOTES, SCALES, PRESENCE), POINTS.swapaxes(0, 1)
    assert_allclose(ours.log_prob(points), stock.log_prob(points))
    assert_allclose(ours.mean(), stock.mean())
    assert_allclose(ours.variance(), stock.variance())
    assert_allclose(
        ours.posterior_marginal(points).probs_parameter(),
        stock.posterior_marginal(points).probs_parameter(),
    )


def test_explain_follows_its_formula():
    got = ConstellationMixture(VOTES, SCALES, PRESENCE).explain(POINTS, POINT_PRESENCE)
    score = np.zeros(2)
    for scene, point in np.ndindex(2, 5):
        density = stats.norm.pdf(POINTS[scene, point], VOTES[scene], SCALES[scene, ..., None])
        joint = PRESENCE[scene] * density.prod(-1)
        total = joint.sum() + 1e-4
        score[scene] += POINT_PRESENCE[scene, point] * np.log(
            total / (PRESENCE[scene].sum() + 0.01)
        )
        assert_allclose(got.log_joint[scene, ..., point], np.log(joint))
        assert_allclose(got.responsibilities[scene, ..., point], joint / total)
    assert_allclose(got.score, score)


def test_score_without_the_dummy_is_the_density_of_the_scene():
    mixture = ConstellationMixture(VOTES, SCALES, PRESENCE)
    score = mixture.explain(POINTS, np.ones(5), dummy=False).score
    assert_allclose(score, tfd.Sample(mixture, 5).log_prob(POINTS))


def test_with_no_vote_present_the_dummy_explains_every_point():
    got = ConstellationMixture(VOTES, SCALES, 0 * PRESENCE).explain(POINTS, POINT_PRESENCE)
    assert_allclose(got.score, [3 * np.log(0.01), 0])
    assert_allclose(got.responsibilities, 0)


def test_with_nothing_present_xla_still_samples_every_vote():
    mixture = ConstellationMixture([[[0.0], [1.0]]], [[0.01, 0.01]], [[0.0, 0.0]])
    samples = tf.function(lambda: mixture.sample(1000, seed=(0, 1)), jit_compile=True)()
    assert abs(np.mean(samples) - 0.5) < 0.06
