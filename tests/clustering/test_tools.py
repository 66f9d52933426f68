"""k-means, principal components, neighbours and novelty, against NumPy or by hand."""

import numpy as np
import pytest

from tf_caps.clustering import novelty
from tf_caps.clustering.kmeans import kmeans_centers
from tf_caps.clustering.neighbors import linked, nearest_others
from tf_caps.clustering.projection import directions


def test_kmeans_finds_means_and_copes_with_too_few_rows():
    features = np.array([[0.0], [2.0], [10.0], [12.0]])
    assert sorted(kmeans_centers(features, 2)[:, 0]) == [1, 11]
    assert set(kmeans_centers(features[:2], 5)[:, 0]) == {0, 2}


def test_neighbours_by_direction_are_the_other_rows_of_highest_cosine():
    codes = np.random.default_rng(0).normal(3, 1, (40, 6))
    centred = codes - codes.mean(0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    expected = np.argsort(-unit @ unit.T)[:, 1:5]
    np.testing.assert_array_equal(nearest_others(directions(codes), 4), expected)


def test_too_few_rows_and_copies_still_give_other_rows():
    assert nearest_others(directions(np.eye(2)), 3).tolist() == [[1, 1, 1], [0, 0, 0]]
    assert nearest_others(directions(np.ones((1, 2))), 2).tolist() == [[0, 0]]
    assert np.all(nearest_others(directions(np.ones((9, 2))), 3) != np.arange(9)[:, None])


def test_links_count_from_both_ends():
    graph = linked(np.array([[1, 2], [0, 2], [1, 0]]), np.array([10, 1]))
    assert graph.toarray().tolist() == [[0, 20, 2], [20, 0, 11], [2, 11, 0]]


def test_one_training_input_in_a_hundred_is_novel():
    oddness = np.random.default_rng(0).exponential(size=1000)
    assert np.sum(oddness / novelty.usual(oddness) > 1) == 10
    assert novelty.usual(np.zeros(5)) > 0


def test_remoteness_by_hand():
    exemplars = np.float32([[-1, 0], [1, 0], [0, 1]])
    assert float(novelty.remoteness(exemplars[1:2], exemplars)[0]) == 0
    assert float(novelty.remoteness(exemplars[1:2], exemplars, range(1, 3))[0]) == pytest.approx(
        1.5
    )
