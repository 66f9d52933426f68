import functools

import numpy as np
import pytest
from PIL import Image
from support.books import set_lines

from tf_caps.documents.strips import HEIGHT
from tf_caps.errors import UsageError
from tf_caps.models.pages import search, spacing
from tf_caps.models.pages.alphabet import WIDTH, Alphabet, centred, moved, sketched
from tf_caps.models.pages.discovery import discovered
from tf_caps.models.pages.glyphs import Glyphs, drawn, explained
from tf_caps.models.pages.knowledge import Place
from tf_caps.models.pages.offering import Prospect, is_spot_check, teaching_order

LETTERS = "eéunmoO.,Q"


@functools.cache
def type_case():
    pictures = [Image.new("L", (WIDTH, HEIGHT)) for _ in LETTERS]
    for picture, letter in zip(pictures, LETTERS, strict=True):
        set_lines(picture, [letter], 8, 29, size=26, ink=255)
    return Alphabet(centred(np.array(pictures, "float32") / 255), np.ones(len(LETTERS), int))


def set_strip(kinds, gaps=2):
    starts, stops = type_case().bodies[kinds].T
    lefts = 8 + np.cumsum(stops - starts + gaps) - stops
    glyphs = Glyphs(np.array(kinds), lefts, *np.ones((2, len(kinds))))
    return drawn(type_case(), glyphs, lefts[-1] + WIDTH), glyphs


def test_the_search_finds_the_best_of_all_rows(monkeypatch):
    monkeypatch.setattr(search, "_CUT", 0.0)
    alphabet, random = type_case(), np.random.default_rng(0)
    ink = np.float32(random.uniform(0.4, 1.3, 1) * set_strip(random.integers(10, size=22))[0])
    ink = np.clip(ink + 0.5 * np.roll(ink, 5, 1), 0, 1)
    padded, finder = np.pad(ink, [(0, 0), (WIDTH, WIDTH)]), search.Search(alphabet)

    @functools.cache
    def worth(kind, left):
        view, drawing = padded[:, left + WIDTH : left + 2 * WIDTH], alphabet.drawings[kind]
        return (
            2 * max(np.sum(view * np.roll(drawing, rise, 0)) for rise in (-1, 0, 1))
            - finder._costs[kind]
        )

    best = [0.0]
    for end in range(1, ink.shape[1] + 1):
        options = (
            best[max(end - max(b - a, 3), 0)] + worth(k, end - b)
            for k, (a, b) in enumerate(alphabet.bodies)
        )
        best.append(max(best[-1], *options))
    ((kinds, lefts),) = finder([ink])
    assert sum(map(worth, kinds, lefts)) == pytest.approx(best[-1], rel=1e-4)


def test_each_letter_gets_a_kind_of_its_own_even_a_rare_one_in_uneven_ink():
    random, shares = np.random.default_rng(0), np.array([30, 4, 12, 14, 6, 12, 1, 3, 3, 1]) / 86
    texts = random.choice(len(LETTERS), (25, 30), p=shares)
    inks = [set_strip(kinds, random.integers(1, 4, 30))[0] for kinds in texts]
    inks = [
        np.float32(np.clip(ink * random.uniform(0.9, 1.7) * random.normal(1, 0.1, ink.shape), 0, 1))
        for ink in inks
    ]
    alphabet = discovered(inks, 30, seed=0)
    kinds = np.concatenate(
        [each.kinds for each in explained(alphabet, search.Search(alphabet), inks)]
    )
    assert len(kinds) == texts.size and len(alphabet) < 16
    assert len(set(zip(kinds, texts.ravel(), strict=True))) == len(set(kinds))


def test_one_letter_gives_no_alphabet():
    with pytest.raises(UsageError, match="No shape stands twice"):
        discovered([set_strip([0])[0]], 30, seed=0)


def test_a_drawing_that_is_moved_or_fainter_is_still_its_kind():
    alphabet = type_case()
    changed = 0.8 * moved(alphabet.drawings, np.full(10, 0.4), np.full(10, -0.4))
    errors = alphabet.misfits(sketched(changed))
    assert errors.argmin(1).tolist() == list(range(10))
    assert np.all(errors.diagonal() < 0.3 * np.sum((sketched(changed) - alphabet.sketches) ** 2, 1))


def test_gaps_between_words_are_told_and_a_spaced_word_is_closed_up():
    random = np.random.default_rng(0)
    gaps = np.where(random.random((20, 30)) < 0.2, 9, 1) + random.integers(2, size=(20, 30))
    lines = [set_strip(random.integers(6, size=30), own)[1] for own in gaps]
    sides, least = spacing.fitted_sides(type_case(), lines)
    kinds, _ = spacing.with_gaps(lines[0], sides, least)
    assert np.sum(kinds < 0) == np.sum(gaps[0, 1:] > 5)
    ink, spaced = set_strip([0] * 9, np.array([8, 8, 8, 8, 20, 8, 8, 8, 8]))
    is_kept = spacing.closed_up(spaced, sides, least, ink.shape[1])
    assert 7 * 4 <= np.sum(~is_kept) < 7 * 8 and ink[:, ~is_kept].max() < 0.4


def test_lines_with_unseen_kinds_come_first_and_every_fifth_by_chance():
    places = [Place("", 0, y) for y in range(60)]
    a, b, c = [n for n, place in enumerate(places) if not is_spot_check(place)][:3]
    kinds = {a: [0, 0], b: [1, 2, 2], c: [0, 3]}
    waiting = [Prospect(place, np.array(kinds.get(n, [0])), 0.0) for n, place in enumerate(places)]
    order = list(teaching_order(waiting, [np.zeros(9, int)], np.array([90, 30, 9, 5])))
    assert sorted(order) == list(range(60)) and order[:2] == [b, c]
    assert [is_spot_check(places[n]) for n in order[:9]] == [n % 5 == 3 for n in range(9)]


@pytest.mark.parametrize(("checked", "expected"), [(0, [0, 1, 2, 7]), (2, [2, 7]), (3, [7])])
def test_spot_checks_that_were_missed_are_made_up(checked, expected):
    waiting = [Prospect(Place("", 0, n), np.array([0]), 0.0) for n in range(60)]
    order = list(teaching_order(waiting, [np.zeros(9, int)] * 12, np.array([9]), checked))
    assert [turn for turn in range(10) if is_spot_check(waiting[order[turn]].place)] == expected
