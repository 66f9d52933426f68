import itertools

import numpy as np
import pytest
from scipy import ndimage
from support.figures import MEDIA, drawn, on_paper

from tf_caps.data import Split
from tf_caps.scenes import blobs, clutter, objective, parsing, selection
from tf_caps.scenes.artist import Artist
from tf_caps.scenes.lone import lone_blobs, without
from tf_caps.scenes.order import reading_order
from tf_caps.scenes.page import Page
from tf_caps.scenes.proposer import Proposer, Student
from tf_caps.scenes.redundancy import unwanted_kinds
from tf_caps.scenes.sorting import sorted_objects


def test_gains_are_those_of_a_normal_likelihood():
    random = np.random.default_rng(0)
    ink, drawings = random.random((8, 9, 1)), random.integers(5, size=(3, 4, 4, 1)) / 4
    corners = np.array([[0, 0], [2, 1], [4, 5]])
    views = np.array([ink[y : y + 4, x : x + 4] for y, x in corners])
    alone, shared = objective.gains(views, drawings, corners)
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


def test_a_jumble_is_unwanted_and_a_large_sign_is_not():
    def sign(kind, x=19.5, radius=6):
        return drawn(kind, (40, 40), (19.5, x), radius, 3)

    jumble = [sign("cross", x, 8) for x in range(10, 30, 4)]
    views = [sign("ring")] * 12 + [sign("cross")] * 12 + jumble + [sign("ring", radius=14)] * 5
    assert unwanted_kinds(np.array(views), np.repeat(range(4), [12, 12, 5, 5])) == [2]


@pytest.mark.parametrize("degrees", [0, 2, -5])
@pytest.mark.parametrize("columns", [1, 2])
def test_objects_are_read_column_by_column_along_rows_that_may_slope(degrees, columns):
    column, row, place = np.indices((columns, 12, 30)).reshape(3, -1)
    points = (column * 1100 + place * 32 + 1j * row * 40) * np.exp(1j * np.radians(degrees))
    random = np.random.default_rng(0)
    boxes = random.normal(np.column_stack([points.real, points.imag, 0 * row + 14, 0 * row + 20]))
    shuffled = random.permutation(len(boxes))
    assert shuffled[reading_order(boxes[shuffled])].tolist() == list(range(len(boxes)))


@pytest.mark.parametrize("medium", ["ink", "pencil", "chalk"])
def test_a_page_gives_its_ink_and_the_size_of_its_objects(medium):
    ink = np.tile(drawn("block", (50, 60), (24.5, 30), 24), (4, 5))
    page = Page.survey(on_paper(ink, medium))
    assert page.is_plain and page.is_dark == (sum(MEDIA[medium][0]) > 1)
    assert np.abs(page.ink(1)[..., 0] - ink).mean() < 0.04
    assert blobs.object_size([page.blobs]) == pytest.approx(24 / 12**0.5 * 28 / 5.9, rel=0.05)


def rings(columns=8):
    return np.pad(np.tile(drawn("ring", (40, 30), (20, 15), 9, 3), (3, columns)), 30)


def with_ink(ink, place):
    marked = ink.copy()
    marked[place] = 1
    return marked


CLUTTER = {
    "border": lambda ink: np.pad(ink[25:-25, 25:-25], 25, constant_values=1),
    "rules": lambda ink: with_ink(ink, np.s_[30:160:40, 20:-20]),
    "boxes": lambda ink: with_ink(
        with_ink(ink, np.s_[30:151:40, 30:271]), np.s_[30:151, 30:271:30]
    ),
    "slanted rule": lambda ink: with_ink(ink, (8 + np.arange(300) // 15, np.arange(300))),
    "holes": lambda ink: np.maximum(
        ink, np.tile(drawn("ring", (90, 300), (45, 15), 11, 11), (2, 1))
    ),
    "specks": lambda ink: np.maximum(
        ink, np.tile(np.pad(np.ones((3, 3)), [(0, 37), (0, 7)]), (5, 30))[:180]
    ),
}


@pytest.mark.parametrize("added", CLUTTER.values(), ids=CLUTTER)
def test_clutter_changes_neither_the_objects_size_nor_their_ink(added):
    ink, typical = rings(), drawn("ring", (28, 28), (13.5, 13.5), 9, 3)[None, ..., None]
    pencil = np.uint8(230 - np.maximum(70 * ink, 220 * (added(ink) > ink)))[..., None]
    page, clean = (
        Page.survey(x, discs=False) for x in (pencil, np.uint8(230 - 70 * ink)[..., None])
    )
    assert page.is_dark and page.full == pytest.approx(clean.full, rel=0.1)
    size = blobs.object_size([clean.blobs])
    assert blobs.object_size([page.blobs]) == pytest.approx(size, rel=0.1)
    left = clutter.without_clutter(page.ink(1), typical)[..., 0]
    alone = clean.ink(1)[..., 0]
    assert np.sum((left > 0.5) != (alone > 0.5)) < 0.15 * alone.sum()


def test_a_stroke_that_crosses_a_rule_stays_whole():
    ink, typical = rings(), drawn("ring", (28, 28), (13.5, 13.5), 9, 3)[None, ..., None]
    left = clutter.without_clutter(with_ink(ink, np.s_[50, :])[..., None], typical)[..., 0]
    assert ndimage.label(left > 0.5)[1] == 24 and left[50, 45] == 0


def test_each_object_on_the_seams_between_windows_is_found_once():
    """The artist proposes its one drawing twice for each ring, a little to either side."""
    ring = np.float32(drawn("ring", (28, 28), (13.5, 13.5), 11, 4))
    ink = np.tile(ring[1:-1, 2:-1], (14, 15))[..., None]

    def propose(window):
        fit = ndimage.correlate(window[..., 0], ring, mode="constant")[1::2, 1::2] / np.sum(ring**2)
        return np.stack([20 * np.roll(fit, way, 1) - 14 for way in (0, 1)], 2)

    def refine(views, kinds, latents, *_):
        return latents, np.tile(ring[..., None], (len(views), 1, 1, 1))

    artist = Artist(np.tile(ring[..., None], (2, 1, 1, 1)), propose, refine, np.ones(1), False)
    centres = parsing.parse(artist, ink, 0).corners + 14
    assert sorted(map(tuple, centres // (26, 25))) == list(np.ndindex(14, 15))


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


def test_only_a_blob_of_an_objects_size_with_no_other_near_is_taken_alone():
    rest = np.zeros((40, 200, 1), "float32")
    rest[5:25, 40:44] = rest[5:25, 46:50] = 1  # too near each other
    rest[10:15, 70:75] = rest[5:25, 100:150] = 1  # too small, and too wide
    ink = rest.copy()
    ink[:20, :6] = ink[10:30, 170:180] = 1
    found = lone_blobs(Artist(np.zeros((1, 28, 28, 1)), None, None, np.ones(1), True), ink)
    assert found.corners.tolist() == [[-4, -11], [6, 161]]
    assert found.drawings.sum((1, 2, 3)).tolist() == [120, 200]
    np.testing.assert_array_equal(without(ink, found), rest)
