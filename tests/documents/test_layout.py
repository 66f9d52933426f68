"""Lines are found where they were set, and nothing else is."""

import functools
import itertools

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from support.books import set_lines

from tf_caps.documents import layout, strips, synthetic

X_HEIGHT = 24 * 0.547  # of DejaVu Sans


def blank():
    return Image.new("L", (900, 900), 225)


def found(picture, right_to_left=False):
    phrases = [each for each in layout.find_phrases(picture) if not each.is_aside]
    x_height = layout.usual_x_height(phrases)
    rows = itertools.groupby(phrases, lambda each: each.row)
    lines = [
        functools.reduce(layout.Strip.joined, (x.strip(x_height, 0.0) for x in own))
        for _, own in rows
    ]
    return [lines[n] for n in layout.ordered(lines, right_to_left)]


def assert_begin_at(lines, points, scale=1):
    baseline = strips.MIDDLE + strips.X_HEIGHT / 2
    starts = [line.curve(strips.MARGIN, 50, baseline)[0] / scale for line in lines]
    assert len(starts) == len(points)
    assert np.all(np.abs(np.subtract(starts, points)) < (6, 2.5))


def plain(count=12):
    return (picture := blank()), set_lines(picture, synthetic.prose(0, count), 120, 150)


def on_black(picture):
    ImageDraw.Draw(picture).rectangle([0, 0, 899, 899], outline=15, width=60)


def framed(picture):
    ImageDraw.Draw(picture).rectangle([100, 110, 790, 580], outline=20, width=3)


def with_woodcut(picture):
    pen, random = ImageDraw.Draw(picture), np.random.default_rng(0)
    pen.rectangle([200, 610, 640, 850], outline=20, width=4)
    for ends in random.uniform((200, 610), (640, 850), (40, 2, 2)):
        pen.line(ends.ravel().tolist(), 20, 2)
    for x, y in random.uniform((210, 620), (620, 830), (60, 2)):
        pen.ellipse([x, y, x + 12, y + 14], outline=20, width=2)


def showing_through(picture):
    set_lines(back := blank(), synthetic.prose(1, 20), 100, 130, ink=175)
    ghost = np.asarray(ImageOps.mirror(back).filter(ImageFilter.GaussianBlur(1)))
    picture.paste(Image.fromarray(np.minimum(picture, ghost)))


def stained(picture):
    y, x = np.indices((900, 900))
    shade = 1 - 0.25 * np.exp(-((x - 500) ** 2 + (y - 350) ** 2) / 2e4) - y / 6000
    picture.paste(Image.fromarray(np.uint8(picture * shade)))


def negative(picture):
    picture.paste(ImageOps.invert(picture))


@pytest.mark.parametrize(
    "change", [id, on_black, framed, with_woodcut, showing_through, stained, negative]
)
def test_what_is_no_text_changes_no_line(change):
    picture, points = plain()
    change(picture)
    assert_begin_at(found(picture), points)


@pytest.mark.parametrize("scale", [0.8, 3])
def test_any_resolution_gives_the_same_strips(scale):
    picture, points = plain(4)
    scaled = picture.resize((int(900 * scale),) * 2, Image.Resampling.BICUBIC)
    assert_begin_at(found(scaled), points, scale)
    assert layout.usual_x_height(layout.find_phrases(scaled)) == pytest.approx(
        scale * X_HEIGHT, 0.1
    )


@pytest.mark.parametrize("degrees", [-7, 2])
def test_a_page_that_lies_askew_is_read_along_its_lines(degrees):
    picture, points = plain()
    turned = picture.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=225)
    places = (np.array(points) - 450) @ [1, 1j] * np.exp(-1j * np.radians(degrees))
    assert_begin_at(found(turned), np.column_stack([places.real, places.imag]) + 450)


@pytest.mark.parametrize("way", [1, -1])
def test_columns_are_read_one_by_one_under_their_heading(way):
    picture, texts = blank(), [line[:24] for line in synthetic.prose(0, 32)]
    heading = set_lines(picture, synthetic.prose(1, 1), 110, 90)
    columns = [set_lines(picture, texts[n::2], x, 150 + 9 * n) for n, x in enumerate((90, 460))]
    assert_begin_at(found(picture, way < 0), [*heading, *itertools.chain(*columns[::way])])


def test_a_marginal_note_is_no_part_of_the_lines_beside_it():
    picture, points = plain(16)
    note = set_lines(picture, ["a note", "on the", "miller"], 10, 258)
    phrases = layout.find_phrases(picture)
    assert len({each.row for each in phrases}) == len(points) + len(note)


def test_a_drop_capital_begins_its_first_line():
    picture, lines = blank(), synthetic.prose(0, 8)
    set_lines(picture, ["T"], 120, 222, size=120)
    set_lines(picture, [line[:36] for line in lines[:3]], 205, 150)
    set_lines(picture, lines[3:], 120, 258)
    phrases = layout.find_phrases(picture)
    (initial,) = (each for each in phrases if each.is_initial)
    (rest,) = (each for each in phrases if each.row == initial.row and not each.is_initial)
    assert len(phrases) == 9 and rest.corner[1] < 130


def test_the_picture_of_one_line_is_one_line_and_a_blank_is_none():
    picture, _ = plain(1)
    assert_begin_at(found(picture.crop((112, 126, 800, 160))), [(8, 24)])
    for size in ((1, 1), (3, 900), (300, 400)):
        assert layout.find_phrases(Image.new("RGB", size, "white")) == []


def test_the_slant_of_italics_is_measured_and_undone():
    leaning = plain(3)[0].transform(
        (900, 900), Image.AFFINE, (1, 0.25, -40, 0, 1, 0), 3, fillcolor=225
    )
    phrases = layout.find_phrases(leaning)
    slant = layout.usual_slant([each.strip(X_HEIGHT, 0.0).ink for each in phrases])
    assert slant == pytest.approx(0.25, abs=0.03)
    assert abs(layout.usual_slant([each.strip(X_HEIGHT, slant).ink for each in phrases])) < 0.03
