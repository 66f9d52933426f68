import numpy as np
import pytest
import tensorflow as tf
from scipy.special import logit

from tf_caps.layers.labels import label_losses
from tf_caps.layers.labels.label_graph import ClassifierGraph, dependency_matrix


def logits(*chances):
    return tf.constant(logit([chances]), tf.float32)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (logits(0.9), logits(0.1), 0.36806),
        (logits(0.8), logits(0.6), 0.02416),
        ([[1e4]], [[-1e4]], np.log(2)),
    ],
)
def test_coregularization_is_the_jensen_shannon_divergence(first, second, expected):
    first, second = tf.constant(first), tf.constant(second)
    with tf.GradientTape() as tape:
        tape.watch(first)
        loss = label_losses.coregularization_loss(first, second)
    assert loss.numpy() == pytest.approx(expected, abs=1e-5)
    assert np.isfinite(tape.gradient(loss, first)).all()


def test_the_multi_view_loss_takes_cosines_row_by_row():
    first, second = tf.constant([[3.0, 4], [1, 0]]), tf.constant([[2.0, 0], [-5, 0]])
    assert label_losses.multi_view_loss(first, second).numpy() == pytest.approx(0.8)
    assert label_losses.multi_view_loss(first, second, signed=True).numpy() == pytest.approx(-0.2)


@pytest.mark.parametrize(("cap", "positive"), [(1, 1), (2, 2), (9, 2.5)])
def test_selective_learning_thins_the_negatives_of_a_scarce_label(cap, positive):
    labels = tf.transpose([[1, 0, 0, 0, 0, -1], [1, 1, 1, 1, 0, -1]])
    noise = tf.transpose([[0.9, 0.8, 0.3, 0.2, 0.4, 0.0]] * 2)
    weights = label_losses.selective_weights(labels, 0.5, noise, cap)
    np.testing.assert_array_equal(
        tf.transpose(weights), [[positive, 0, 1, 1, 1, 0], [1, 1, 1, 1, 1, 0]]
    )


def test_cross_entropy_counts_only_what_is_known():
    scores = tf.concat([logits(0.8, 0.4), logits(0.5, 0.99), logits(0.1, 0.1)], 0)
    labels, weights = tf.constant([[1, 0], [0, -1], [-1, -1]]), tf.constant([[2.0, 1]] * 3)
    loss = label_losses.balanced_cross_entropy(scores, labels, weights)
    assert loss.numpy() == pytest.approx(-np.log(0.8**2 * 0.6 * 0.5**2) / 2)
    assert label_losses.balanced_cross_entropy(scores[2:], labels[2:], weights[2:]).numpy() == 0


def test_dependency_is_the_gap_between_two_conditional_chances():
    labels = np.int8([[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0], [1, -1, 0]])
    np.testing.assert_allclose(dependency_matrix(labels), [[1, 2 / 3, 0], [1 / 2, 1, 0], [0, 0, 1]])


@pytest.mark.parametrize("normalize", [False, True])
def test_the_graph_network_mixes_classifiers_twice(normalize):
    graph = ClassifierGraph(normalize)
    graph.build((2, 1))
    graph.set_weights([np.float32([[-1]]), np.float32([[2]])])
    refined = graph(tf.constant([[1.0], [-2]]), tf.constant([[1.0, 3], [0, 1]]))
    # Normalised, the matrix is [[1/4, 0], [3/2, 1]], and the hidden layer is [-0.05, 0.5].
    np.testing.assert_allclose(refined[:, 0], [-0.025, 0.85] if normalize else [22, 4], rtol=1e-5)
