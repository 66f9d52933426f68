import numpy as np
import pandas as pd
import pytest

from tf_caps.evaluation import boxes, reading


def test_boxes_are_matched_once_and_counted_by_picture():
    columns = ["x", "y", "width", "height"]
    true = [("a", "p", 0, 0, 10, 10), ("a", "q", 20, 0, 10, 10), ("b", "q", 0, 0, 10, 10)]
    found = [("a", 0, 1, 0, 10, 10), ("a", 0, 2, 0, 10, 10), ("a", 1, 24, 0, 10, 10)]
    found += [("b", 0, 3, 0, 10, 10)]
    true = pd.DataFrame(true, columns=["file", "class", *columns]).assign(crowd=False)
    found = pd.DataFrame(found, columns=["file", "cluster", *columns])
    assert boxes.box_scores(found, true, ["a", "b", "empty"], {0: "p", 1: "q"}) == pytest.approx(
        {
            "count_accuracy": 2 / 3,
            "box_recall": 2 / 3,
            "box_precision": 2 / 4,
            "box_and_kind_f1": 2 / 7,
        }
    )
    pairs = pd.DataFrame({"cluster": [0, 0, 0, 1, 1, 1], "class": list("pppppq")})
    assert boxes.cluster_classes(pairs, 2) == {0: "p", 1: "q"}
    assert boxes.cluster_classes(pairs, 3) == {0: "p", 1: "p"}


def test_what_is_found_in_a_crowd_is_neither_right_nor_wrong():
    columns = ["x", "y", "width", "height"]
    true = [("a", "p", 0, 0, 10, 10, False), ("a", "p", 0, 0, 100, 50, True)]
    found = [("a", 0, x, y, 10, 10) for x, y in ((0, 0), (30, 0), (60, 20), (0, 70))]
    true = pd.DataFrame(true, columns=["file", "class", *columns, "crowd"])
    found = pd.DataFrame(found, columns=["file", "cluster", *columns])
    scores = boxes.box_scores(found, true, ["a"], {0: "p"})
    assert (scores["box_recall"], scores["box_precision"]) == (1, 1 / 2)


def test_readings_of_none_one_and_two_letters_are_recovered():
    letters, random = dict(enumerate(["a", "b", "ch", "", "e", "a"])), np.random.default_rng(0)
    lines = [(row, " ".join(letters[k] for k in row)) for row in random.integers(6, size=(60, 15))]
    assert reading.readings(lines) == letters
    assert reading.character_error_rate([([0, 2, 3, 9], "a ch eb")], letters) == 2 / 5
