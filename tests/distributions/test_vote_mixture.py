import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from numpy.testing import assert_allclose
from scipy import stats

from tf_caps.distributions import VoteMixture
from tf_caps.errors import UsageError

tfd = tfp.distributions

RANDOM = np.random.default_rng(0)
VOTES, POSES = RANDOM.normal(size=(2, 3, 4, 6)), RANDOM.normal(size=(2, 4, 6))
SCALES, PRESENCE = RANDOM.uniform(0.5, 1.5, (2, 3, 4)), RANDOM.uniform(size=(2, 3, 4))
PART_PRESENCE = RANDOM.uniform(size=(2, 4))


def test_matches_a_mixture_of_stock_parts():
    per_part = tfd.MixtureSameFamily(
        tfd.Categorical(logits=np.log(PRESENCE).swapaxes(1, 2)),
        tfd.Independent(tfd.Normal(VOTES.swapaxes(1, 2), SCALES.swapaxes(1, 2)[..., None]), 1),
    )
    stock, ours = tfd.Independent(per_part, 1), VoteMixture(VOTES, SCALES, PRESENCE)
    assert_allclose(ours.log_prob(POSES), stock.log_prob(POSES))
    assert_allclose(ours.mean(), stock.mean())
    assert_allclose(ours.variance(), stock.variance())
    assert_allclose(
        ours.posterior_marginal(POSES).probs_parameter(),
        per_part.posterior_marginal(POSES).probs_parameter(),
    )


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("dummy", [False, True])
def test_explain_follows_its_formula(normalize, dummy):
    joint = PRESENCE * stats.norm.pdf(POSES[:, None], VOTES, SCALES[..., None]).prod(-1)
    total = joint.sum(1) + 1e-4 * dummy
    weight = PRESENCE.sum((1, 2))[:, None] + 0.01 * dummy if normalize else 1

    got = VoteMixture(VOTES, SCALES, PRESENCE).explain(POSES, PART_PRESENCE, normalize, dummy)
    assert_allclose(got.score, (PART_PRESENCE * np.log(total / weight)).sum(1))
    assert_allclose(got.responsibilities, joint / total[:, None])
    assert_allclose(got.log_joint, np.log(joint))


def test_explain_on_hand_worked_values():
    # At this scale the density of an exact vote is 1. The second part is far from both votes.
    mixture = VoteMixture(
        np.zeros((2, 2, 1)), np.full((2, 2), (2 * np.pi) ** -0.5), [[0.3] * 2, [0.1] * 2]
    )
    score, responsibilities, _ = mixture.explain([[0.0], [50.0]], [1.0, 0.5])
    assert_allclose(score, np.log(0.4001) + 0.5 * np.log(1e-4))
    assert_allclose(responsibilities, [[0.3 / 0.4001, 0], [0.1 / 0.4001, 0]])


def test_gradients_of_score_and_responsibilities_match_finite_differences():
    def outputs(votes, scales, presence):
        got = VoteMixture(votes, scales, presence).explain(POSES[0], PART_PRESENCE[0], True)
        return got.score + tf.reduce_sum(got.responsibilities * VOTES[1, ..., 0])

    arguments = [VOTES[0], SCALES[0], PRESENCE[0]]
    exact, numeric = tf.test.compute_gradient(tf.function(outputs), arguments, delta=1e-6)
    for got, expected in zip(exact, numeric, strict=True):
        assert_allclose(got, expected, atol=1e-6)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("dummy", [False, True])
@pytest.mark.parametrize(("presence", "scale"), [(0.0, 1.0), (1.0, 0.01)], ids=["absent", "sharp"])
def test_explain_stays_finite_in_float32(normalize, dummy, presence, scale):
    variables = [
        tf.Variable(value, dtype=tf.float32)
        for value in (VOTES, SCALES * scale, PRESENCE * presence)
    ]
    with tf.GradientTape() as tape:
        got = VoteMixture(*variables).explain(POSES, PART_PRESENCE, normalize, dummy)
        target = tf.reduce_sum(got.score) + tf.reduce_sum(got.responsibilities**2)
    assert all(np.isfinite(x).all() for x in (*got, *tape.gradient(target, variables)))
    assert_allclose(np.sum(got.responsibilities, 1), 0 if dummy else 1, atol=1e-6)


def test_explain_refuses_poses_for_other_parts():
    with pytest.raises(UsageError, match=r"`poses` has shape \[2, 1, 6\].*M = 4"):
        VoteMixture(VOTES, SCALES, PRESENCE).explain(POSES[:, :1], PART_PRESENCE)
