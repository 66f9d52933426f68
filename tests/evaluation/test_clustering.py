import numpy as np
import pytest

from tf_caps.evaluation import clustering
from tf_caps.evaluation.clustering import Labelled


def points(values, labels):
    return Labelled(np.array(values, float)[:, None], np.array(labels))


def test_matching_is_one_to_one_not_a_majority_vote():
    assert clustering.match_clusters(np.array([[5, 4], [4, 0]])).tolist() == [1, 0]
    assert clustering.match_clusters(np.array([[5, 0], [4, 0], [0, 1]])).tolist() == [0, -1, 1]


def test_the_matching_is_fitted_on_training_data_alone():
    centers, train = np.array([[0.0], [10.0]]), points([0, 1, 9, 10], [1, 1, 0, 0])
    assert clustering.lin_match(centers, train, points([0, 2, 8, 9], [1, 1, 0, 1])) == 0.75
    swapped = points([0, 10], [0, 1])
    assert clustering.lin_match(centers, train, swapped) == 0
    assert clustering.lin_pred(train, swapped) == 0
    assert clustering.lin_pred(train, points([2, 8], [1, 0])) == 1


def test_effective_clusters_by_hand():
    assert clustering.effective_clusters(np.array([7, 7, 7, 0])) == pytest.approx(3)
    assert clustering.effective_clusters(np.array([2, 1, 1])) == pytest.approx(2**1.5)


def test_a_majority_vote_lets_clusters_share_a_class_and_counts_blanks_as_wrong():
    train = Labelled(np.array([0, 0, 0, 1, 2, -1]), np.array([0, 0, 1, 0, 1, 1]))
    held_out = Labelled(np.array([0, 1, 2, 2, 3, -1]), np.array([0, 0, 1, 0, 0, 1]))
    assert clustering.majority_match(train, held_out) == 3 / 6
