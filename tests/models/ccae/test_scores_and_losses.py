import itertools

import numpy as np
import pytest
import tensorflow as tf

from tf_caps.data.constellations import PointSets, draw_constellations
from tf_caps.models.ccae import evaluation, losses


def test_accuracy_is_that_of_the_best_permutation_in_each_scene():
    random = np.random.default_rng(0)
    scenes = draw_constellations(200, random)
    capsule = random.integers(3, size=(200, 11))
    hits = [
        ((np.array(order)[capsule] == scenes.labels) * scenes.presence).sum(1)
        for order in itertools.permutations(range(3))
    ]
    scores = evaluation.scores({"capsule": capsule, "score": np.zeros(200)}, scenes)
    assert scores["point_accuracy"] == pytest.approx(np.max(hits, 0).sum() / scenes.presence.sum())


def test_splitting_and_merging_both_cost_and_empty_scenes_do_not_count():
    presence = np.array([[1, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 1], [0, 0, 0, 0]])
    labels = np.array([[7, 7, 7, 7], [7, 7, 9, 9], [7, 7, 9, 9], [7, 7, 7, 7]])
    capsule = np.array([[0, 0, 1, -1], [2, 2, 2, 2], [2, 2, 0, 0], [-1, -1, -1, -1]])
    outputs = {"capsule": capsule, "score": np.array([11.0, 11, 11, 0])}
    assert evaluation.scores(outputs, PointSets(None, presence, labels)) == pytest.approx(
        {
            "point_accuracy": 8 / 11,
            "scene_accuracy": 1 / 3,
            "one_capsule_accuracy": 7 / 11,
            "point_score": 3,
        }
    )
    assert evaluation.scores(outputs, PointSets(None, presence)) == {"point_score": 3}


def test_lone_point_is_a_cross_entropy_of_the_capsules_that_win_anything():
    loss = losses.lone_point(tf.constant([[0.9, 0.8, 0.7]]), tf.constant([[0.0, 1.0, 2.0]]))
    assert float(loss) == pytest.approx(-np.log(0.2) - np.log(0.7))


@pytest.mark.parametrize(
    ("mass", "expected"),
    [([4, 0, 0], 0), ([0, 4, 4], 0), ([0, 0, 0], 0), ([2, 2, 0], 0.4805), ([7, 0, 0], 0.4805)],
)
def test_capsule_count_wants_no_more_and_no_fewer_capsules_than_needed(mass, expected):
    mass = tf.constant([mass], tf.float32)
    loss = losses.capsule_count(mass, tf.reduce_sum(mass, 1), num_votes=4)
    assert float(loss) == pytest.approx(expected, abs=1e-4)  # 0.4805 is log(2) squared
