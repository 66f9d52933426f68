import numpy as np
import pytest
import tensorflow as tf
from sklearn.metrics import mutual_info_score

from tf_caps.layers.capsules import capsule_losses as losses

PRESENCE = tf.constant([[1.0, 1.0, 1.0, 0.0], [0.5, 0.0, 0.0, 0.0]])


def test_prior_sparsity_by_hand():
    # Rows sum to 3 and 0.5 and should sum to 4 / 2; columns to 1.5, 1, 1, 0 and should to 2 / 2.
    assert float(losses.prior_within(PRESENCE, 2)) == pytest.approx((1 + 2.25) / 2)
    assert float(losses.prior_between(PRESENCE, 2)) == pytest.approx((0.25 + 0 + 0 + 1) / 4)


def test_posterior_sparsity_by_hand():
    assert float(losses.posterior_within(PRESENCE)) == pytest.approx(np.log(3) / 2)
    shares = np.array([3, 2, 2]) / 7
    assert float(losses.posterior_between(PRESENCE)) == pytest.approx(shares @ np.log(shares))


def test_information_matches_scikit_learn():
    random = np.random.default_rng(0)
    first = random.integers(0, 4, (200, 2))
    second = np.where(random.random(first.shape) < [0.2, 0.7], random.integers(0, 4), first)
    found = losses.group_information(tf.one_hot(first, 4), tf.one_hot(second, 4))
    for group, (one, other) in enumerate(zip(first.T, second.T, strict=True)):
        symmetric = mutual_info_score(np.r_[one, other], np.r_[other, one])
        assert float(found[group]) == pytest.approx(symmetric, abs=1e-5)


def test_balance_adds_the_entropy_of_both_marginals():
    agreeing = tf.one_hot([[0], [1]], 2)
    found = losses.group_information(agreeing, agreeing, 1.5)
    np.testing.assert_allclose(found, [2 * np.log(2)], rtol=1e-6)


def test_gradients_are_finite_where_a_capsule_is_unused():
    with tf.GradientTape() as tape:
        tape.watch(PRESENCE)
        total = losses.posterior_within(PRESENCE) + losses.posterior_between(PRESENCE)
        total += losses.group_information(PRESENCE[:, None], PRESENCE[:, None])
    assert np.isfinite(tape.gradient(total, PRESENCE)).all()


def test_by_view_a_class_earns_nothing_by_taking_a_cluster_for_each_view():
    light, strong = tf.one_hot([[0], [1]], 3), tf.one_hot([[0], [2]], 3)
    honest = losses.group_information(light, light, 1.3)
    assert losses.group_information(light, strong, 1.3) > honest
    np.testing.assert_allclose(losses.group_information(light, light, 1.3, True), honest, 1e-6)
    split = losses.group_information(light, strong, 1.3, by_view=True)
    np.testing.assert_allclose(split, honest - np.log(2) / 2, 1e-6)
