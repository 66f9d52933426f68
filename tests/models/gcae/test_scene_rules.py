import itertools

import numpy as np
import pytest
from support.figures import MEDIA, drawn, on_paper
from tf_caps.figure.page import Page
from tf_caps.models.gcae.scenes import blobs, parsing, selection
from tf_caps.models.gcae.scenes.proposer import Proposer, Student
from tf_caps.models.gcae.scenes.redundancy import unwanted_kinds
from tf_caps.models.gcae.scenes.sorting import sorted_objects

from tf_caps.data import Split


def test_gains_are_those_of_a_normal_likelihood():
    random = np.random.default_rng(0)
    ink, drawings = random.random((8, 9, 1)), random.integers(5, size=(3, 4, 4, 1)) / 4
    corners = np.array([[0, 0], [2, 1], [4, 5]])
    alone, shared = selection.gains(ink, drawings, corners)
    for drawing, (y, x), gain in zip(drawings, corners, alone, strict=True):
        seen = ink[y : y + 4, x : x + 4]
        assert gain == pytest.approx(np.sum(seen**2 - (seen - drawing) ** 2) / (2 * 0.25**2))
    assert shared[0, 1] == shared[1, 0] > 0 == shared[0, 2] == shared[1, 1]


@pytest.mark.parametrize("most", [2, None])
def test_the_choice_is_nearly_always_the_best_of_all_subsets(most):
    random, right = np.random.default_rng(0), 0
    subsets = np.array(list(itertools.product([0, 1], repeat=8)))
    subsets = subsets[subsets.sum(1) <= (most or 8)]
    for _ in range(40):
        alone, shared = random.normal(5, 5, 8), np.triu(random.exponential(4, (8, 8)), 1)
        totals = subsets @ alone - np.sum(subsets @ shared * subsets, 1)
        chosen = selection.choose(alone, shared + shared.T, most)
        right += np.array_equal(chosen, subsets[totals.argmax()])
    assert right >= 37


def test_a_pair_that_touches_and_a_jumble_are_unwanted_and_a_large_sign_is_not():
    def sign(kind, x=19.5, radius=6):
        return drawn(kind, (40, 40), (19.5, x), radius, 3)

    pair = np.maximum(sign("ring", 13.5), sign("cross", 25.5))
    jumble = [sign("cross", x, 8) for x in range(10, 30, 4)]
    views = (
        [sign("ring")] * 12
        + [sign("cross")] * 12
        + [pair] * 5
        + jumble
        + [sign("ring", radius=14)] * 5
    )
    assert unwanted_kinds(np.array(views), np.repeat(range(5), [12, 12, 5, 5, 5])) == [2, 3]


@pytest.mark.parametrize("medium", ["ink", "pencil", "chalk"])
def test_a_page_gives_its_ink_and_the_size_of_its_objects(medium):
    ink = np.tile(drawn("block", (50, 60), (24.5, 30), 24), (4, 5))
    page = Page.survey(on_paper(ink, medium))
    assert page.is_plain and page.is_dark == (sum(MEDIA[medium][0]) > 1)
    whole = page.ink(1, 1, range(200), range(300))
    assert np.abs(whole[..., 0] - ink).mean() < 0.04
    window = page.ink(1, 1, range(-5, 40), range(280, 310))
    np.testing.assert_allclose(window, np.pad(whole[:40, 280:], [(5, 0), (0, 10), (0, 0)]))
    assert blobs.object_size([page]) == pytest.approx(24 / 12**0.5 * 28 / 5.9, rel=0.05)


def line_of_marks():
    """An i, a stroke beside it, a colon, a full stop, and a dot far above a stroke."""
    ink = np.zeros((40, 60, 1), "float32")
    strokes, dots = [(22, 4), (22, 10), (22, 50)], [(16, 4), (23, 20), (31, 20), (31, 30), (2, 50)]
    for places, height in ((strokes, 12), (dots, 3)):
        for top, left in places:
            ink[top : top + height, left : left + 3] = 1
    return ink


def test_a_dot_belongs_to_what_lies_just_below_it():
    views = list(blobs.blob_views(line_of_marks(), (28, 28)))
    assert sorted(round(view.sum()) for view in views) == [9, 9, 18, 36, 36, 45]


def test_a_drawing_straddles_two_letters_but_not_a_letter_and_its_dot():
    ink = line_of_marks()
    both = ink[10:38, :28] * (np.arange(28) < 15)[:, None]
    one = both * (np.arange(28) < 8)[:, None]
    pool = parsing.Objects(None, np.array([[10, 0]] * 2), None, np.array([one, both]), *[None] * 3)
    np.testing.assert_allclose(parsing._straddling(ink, pool), [0, 1])


def test_a_student_starts_as_its_proposer_and_folds_back_into_one():
    random, proposer = np.random.default_rng(0), Proposer(3, 1)
    ink = random.random((4, 16, 16, 1), "float32")
    proposer.set_weights([random.normal(0, 0.1, w.shape) for w in proposer.get_weights()])
    student = Student(proposer, ink)
    np.testing.assert_allclose(student(ink), proposer(ink), atol=1e-3)
    student.norms[2].gamma.assign(2 * student.norms[2].gamma)
    for _ in range(100):  # until the norms' averages are those of this batch
        logits = student(ink)
    proposer.set_weights(student.folded_weights())
    np.testing.assert_allclose(proposer(ink), logits, atol=1e-3)


def test_a_few_objects_of_another_colour_get_a_kind_of_their_own():
    random, is_yellow = np.random.default_rng(0), np.arange(200) < 20
    shapes = [
        drawn(kind, (28, 28), (13.5, 13.5), random.uniform(5, 11), 3)
        for kind in ("ring", "cross") * 100
    ]
    colours = np.where(is_yellow[:, None], [0.9, 0.9, 0.1], [0.4, 0.9, 0.9])
    views = np.float32(np.array(shapes)[..., None] * colours[:, None, None])
    parts = sorted_objects(Split.from_arrays(views), 4, 0)
    assert not set(parts[is_yellow]) & set(parts[~is_yellow])
