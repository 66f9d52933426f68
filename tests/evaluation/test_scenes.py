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


@pytest.mark.parametrize(
    ("letters", "way"),
    [("a b ch _ e a", 1), ("\u200ea b\u200f ch _ e a", 1), ("א ב גד _ ה א", -1)],
    ids=["latin", "marks of direction", "right to left"],
)
def test_readings_of_none_one_and_two_letters_are_recovered(letters, way):
    letters, random = letters.replace("_", "").split(" "), np.random.default_rng(0)
    lines = [
        (row[::way], " ".join(letters[k] for k in row)) for row in random.integers(6, size=(60, 15))
    ]
    assert reading.cluster_error_rate(lines[:40], lines[40:]) == 0
    wrong = [0, 2, 3, 9][::way], f"{letters[0]} {letters[2]} {letters[4]}{letters[1]}"
    assert reading.cluster_error_rate(lines, [wrong]) == 2 / 5


def test_spaces_count_and_the_spelling_of_an_accent_does_not():
    rates = reading.error_rates([("cafe\u0301\nau  lait", "café au lait"), ("ſo so", "so so.")])
    assert rates == {"character_error_rate": 2 / 18, "word_error_rate": 2 / 5}
