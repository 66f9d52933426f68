"""Views and frames against the ink that was drawn."""

import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage
from support.figures import KINDS, MEDIA, drawn, on_paper
from support.runs import start_python

from tf_caps.errors import UsageError
from tf_caps.figure import Framing
from tf_caps.figure.pieces import largest_pieces
from tf_caps.figure.ruling import without_ruling

FRAMING = Framing((28, 28, 1))


def isolate(picture, framing=FRAMING):
    return [each.numpy()[0] for each in framing.isolate(np.atleast_3d(picture)[None])]


def in_pixels(frame, size):
    """The frame's centre and half of its sides, as rows and columns."""
    half = (np.array(size[:2]) - 1) / 2
    return (frame[::-1, 2] + 1) * half, np.diag(frame)[::-1] * half


def true_view(ink):
    """Centred on the centroid, with the larger deviation at 5.9 pixels of 28."""
    places = np.indices(ink.shape).reshape(2, -1)
    centre = np.average(places, 1, ink.ravel())
    step = np.sqrt(np.cov(places, aweights=ink.ravel()).diagonal().max()) / 5.9
    smooth = ndimage.gaussian_filter(ink, 0.4 * step)
    return ndimage.affine_transform(smooth, [step, step], centre - 13.5 * step, (28, 28), order=1)


def likeness(view, expected):
    return np.corrcoef(view.ravel(), expected.ravel())[0, 1]


@pytest.mark.parametrize("medium", MEDIA)
@pytest.mark.parametrize("kind", KINDS)
def test_any_figure_comes_off_any_paper(kind, medium):
    ink = drawn(kind, centre=(33, 80))
    view, _, clutter = isolate(on_paper(ink, medium))
    assert likeness(view, true_view(ink)) > 0.95
    assert (view[0, 0, 0], view.max()) == (0, 1)
    assert clutter < 1


@pytest.mark.parametrize("kind", KINDS)
def test_ink_that_is_known_to_lie_on_black_gives_the_same_view(kind):
    ink = np.float32(drawn(kind, centre=(33, 80)))
    view, frame, _ = isolate(ink, Framing((28, 28, 1), on_black=True))
    assert likeness(view, true_view(ink)) > 0.95
    np.testing.assert_allclose(frame, isolate(ink)[1], atol=0.01)


def test_a_filled_shape_that_covers_most_of_the_picture_stays_filled():
    ink = drawn("block", (60, 100), (30, 50), 45)
    assert likeness(isolate(on_paper(ink))[0], true_view(ink)) > 0.95


def test_a_hairline_in_a_large_picture_survives():
    ink = drawn("ring", (700, 900), (250, 600), 150, width=2)
    view = isolate(on_paper(ink))[0][..., 0]
    angles = np.linspace(0, 2 * np.pi, 40)
    circle = 13.5 + 5.9 * np.sqrt(2) * np.array([np.sin(angles), np.cos(angles)])
    assert ndimage.map_coordinates(view, circle, order=1).min() > 0.5
    assert view[10:18, 10:18].max() == 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_frame_follows_a_shift_and_a_scale_to_within_a_tenth(kind):
    def frame(centre, radius):
        picture = on_paper(drawn(kind, (120, 160), centre, radius), "pencil")
        return in_pixels(isolate(picture)[1], picture.shape)

    centre, reach = frame((60, 70), 20)
    np.testing.assert_allclose(centre, (60, 70), atol=0.3)
    for shift in ((2, -3), (-30, 55)):
        np.testing.assert_allclose(frame(np.add((60, 70), shift), 20)[0] - centre, shift, rtol=0.1)
    for scale in (0.5, 1.25, 2.5):
        np.testing.assert_allclose(frame((60, 70), 20 * scale)[1] / reach - 1, scale - 1, rtol=0.1)


def test_specks_do_not_move_the_frame():
    clean = drawn("ring", (200, 200), (70, 120), 25)
    specked = np.maximum(clean, np.random.default_rng(0).random(clean.shape) < 0.002)
    np.testing.assert_allclose(*(isolate(on_paper(ink))[1] for ink in (specked, clean)), atol=0.015)


def test_a_negative_gives_the_same_view():
    picture = on_paper(drawn("cross"))
    for ours, theirs in zip(isolate(picture), isolate(255 - picture), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("medium", MEDIA)
def test_bare_paper_has_no_figure(medium):
    for seed, size in enumerate([(1, 1), (28, 28), (60, 200), (300, 200)]):
        view, frame, _ = isolate(on_paper(np.zeros(size), medium, seed))
        assert not view.any()
        assert np.isfinite(frame).all()


def test_a_texture_is_no_plain_ground():
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(64, 64)), 1.5)
    assert isolate(np.float32(np.clip(0.5 + texture, 0, 1)))[2] > 1


def test_three_channels_keep_the_colour_of_a_figure_on_black():
    view = isolate(drawn("block")[..., None] * np.float32([1, 0.5, 0]), Framing((28, 28, 3)))[0]
    np.testing.assert_allclose(view[14, 14], [1, 0.5, 0], atol=0.02)


def test_deslanting_undoes_a_known_shear():
    upright = drawn("ring")
    leaning = ndimage.affine_transform(upright, [[1, 0], [0.4, 1]], (0, -0.4 * 45), order=1)
    view, frame, _ = isolate(leaning, Framing((28, 28, 1), deslant=True))
    assert likeness(view, true_view(upright)) > 0.95
    assert frame[0, 1] / frame[0, 0] == pytest.approx(-0.4, abs=0.02)


def test_a_flat_stroke_hardly_leans_with_onednn():
    code = """
import numpy as np
from tf_caps.figure import Framing
y, x = np.indices((60, 60)) - 30
stroke = np.float32((abs(y - x / 10) < 1.5) & (abs(x) < 20))[None, ..., None]
frame = Framing((28, 28, 1), deslant=True).isolate(stroke).frame[0]
assert abs(frame[0, 1] / frame[0, 0] - 0.2) < 0.03, frame
"""
    process = start_python("-c", code, TF_ENABLE_ONEDNN_OPTS="1")
    output = process.communicate()[0]
    assert process.returncode == 0, output


def test_a_picture_is_cut_alike_alone_and_in_a_batch_and_an_empty_batch_is_no_error():
    pictures = np.stack([on_paper(drawn(kind)) for kind in KINDS])
    np.testing.assert_allclose(FRAMING.view(pictures)[1:2], FRAMING.view(pictures[1:2]), atol=1e-4)
    assert FRAMING.view(pictures[:0]).shape == (0, 28, 28, 1)


@pytest.mark.parametrize(
    ("pictures", "message"),
    [
        (tf.zeros((9, 9, 1)), "must have shape"),
        (tf.zeros((1, 9, 9, 2)), "must have shape"),
        (tf.zeros((1, 9, 9, 1), tf.int32), "uint8 or floats"),
    ],
)
def test_what_is_no_batch_of_pictures_is_refused(pictures, message):
    with pytest.raises(UsageError, match=message):
        FRAMING.isolate(pictures)


@pytest.mark.parametrize("slope", [0, 0.05])
@pytest.mark.parametrize("is_squared", [False, True])
def test_ruled_paper_gives_the_view_of_plain_paper(slope, is_squared):
    ink, (y, x) = drawn("ring", width=4), np.indices((90, 120))
    level, upright = (
        np.clip(1 - np.abs(at % 22 - 15), 0, 1) for at in (y + slope * x, x - slope * y)
    )
    rules = np.maximum(level, is_squared * upright)
    plain, ruled = (isolate(on_paper(each)) for each in (ink, np.maximum(ink, 0.8 * rules)))
    assert np.abs(ruled[0] - plain[0]).mean() < 0.05
    np.testing.assert_allclose(ruled[1], plain[1], atol=0.03)


def test_the_strokes_of_a_closely_cropped_letter_are_no_rules():
    letters = np.zeros((2, 45, 45, 1), "float32")
    letters[0, :, [10, 34]] = letters[0, 22, 10:34] = 1  # H
    letters[1, 22:24] = letters[1, [8, 9, 35, 36], 21:23] = 1  # a sign of division
    np.testing.assert_array_equal(without_ruling(tf.constant(letters)), letters)


def test_pieces_of_ink_come_largest_first_with_their_boxes():
    picture = np.zeros((1, 72, 144, 1), "float32")
    picture[0, 10:40, 20:28] = picture[0, 34:40, 20:60] = 1  # an L
    picture[0, 12:24, 40:56] = 1  # within its box, but apart from it
    mass, centre, sides = (each.numpy()[0] for each in largest_pieces(picture, 3))
    assert mass[0] > 2 * mass[1] > 0 == mass[2]
    np.testing.assert_allclose(centre[:2], [[24.5, 39.5], [17.5, 47.5]], atol=1)
    np.testing.assert_allclose(sides[:2], [[30, 40], [12, 16]], atol=2)
