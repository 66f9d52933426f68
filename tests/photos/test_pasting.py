import cmath

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw
from support.image_files import noise

from tf_caps.photos import alignment
from tf_caps.photos.alignment import Square
from tf_caps.photos.pasting import paste_edit

SIZE = 32
GRAIN = Image.fromarray(100 + noise(200, 240, 3) // 16)
TILTED = Square(90 + 10j, cmath.rect(130, 0.4))
SQUARES = {
    "tilted": TILTED,
    "over the border": Square(-40 + 90j, cmath.rect(150, -0.3)),
    "smaller than the face": Square(50.3 + 60.7j, cmath.rect(20, 0.2)),
    "centre": alignment.centre_square(GRAIN),
}
every_square = pytest.mark.parametrize("square", SQUARES.values(), ids=SQUARES)


def face_of(photo, square):
    return alignment.cut(photo, square, SIZE).astype(np.float32) / 255


def brightening(photo, square):
    """By how many levels each pixel changes when the model adds 51 to the whole face."""
    face = face_of(photo, square)
    return np.asarray(paste_edit(photo, square, face, face + 0.2, face), int) - np.asarray(photo)


def depth(photo, square):
    """How far each pixel's centre lies inside the square, as a fraction of its side."""
    y, x = np.indices(photo.size[::-1]) + 0.5
    place = (x + 1j * y - square.corner) / square.edge
    return 0.5 - np.maximum(abs(place.real - 0.5), abs(place.imag - 0.5))


@every_square
def test_no_edit_changes_nothing_however_poor_the_model(square):
    output = noise(SIZE, SIZE, 3, seed=1).astype(np.float32) / 255
    pasted = paste_edit(GRAIN, square, face_of(GRAIN, square), output, output)
    np.testing.assert_array_equal(pasted, GRAIN)


@every_square
def test_the_wildest_edit_changes_nothing_outside_the_square(square):
    before = np.array(GRAIN)
    edited, unedited = noise(2, SIZE, SIZE, 3, seed=1).astype(np.float32) / 255
    pasted = paste_edit(GRAIN, square, face_of(GRAIN, square), edited, unedited)
    changed = (np.asarray(pasted) != before).any(axis=-1)
    assert not changed[depth(GRAIN, square) < 0].any()
    assert changed[depth(GRAIN, square) > 0.2].mean() > 0.9
    np.testing.assert_array_equal(GRAIN, before)


@every_square
def test_a_change_of_colour_arrives_in_full_and_keeps_the_grain(square):
    np.testing.assert_array_equal(brightening(GRAIN, square)[depth(GRAIN, square) > 0.2], 51)


def test_an_edit_has_no_seam_at_its_border_or_between_tiles():
    photo, square = Image.new("RGB", (900, 900), "grey"), Square(200 + 20j, cmath.rect(680, 0.25))
    change = brightening(photo, square)
    assert (change.min(), change.max()) == pytest.approx((0, 51), abs=2)  # bicubic overshoot
    assert max(abs(np.diff(change, axis=axis)).max() for axis in (0, 1)) <= 2


def test_a_face_that_fills_the_photo_is_edited_up_to_its_corners():
    photo = GRAIN.crop((0, 0, 64, 64))
    np.testing.assert_array_equal(brightening(photo, alignment.centre_square(photo)), 51)


def test_an_edit_lands_where_the_face_was_cut():
    photo = Image.new("RGB", GRAIN.size, "grey")
    face = face_of(photo, TILTED)
    edited = face.copy()
    edited[8:12, 20:24] += 0.3
    change = np.asarray(paste_edit(photo, TILTED, face, edited, face))[..., 0] - 128.0
    y, x = np.indices(change.shape) + 0.5
    expected = TILTED.corner + TILTED.edge * (22 + 10j) / SIZE
    assert np.average(x + 1j * y, weights=change) == pytest.approx(expected, abs=0.2)


def test_a_line_finer_than_the_model_sees_is_removed_without_a_ghost():
    bare = Image.new("RGB", GRAIN.size, "grey")
    photo = bare.copy()
    ImageDraw.Draw(photo).ellipse((100, 70, 150, 120), outline="black", width=2)
    face = face_of(photo, TILTED)
    pasted = paste_edit(photo, TILTED, face, face_of(bare, TILTED), face)
    np.testing.assert_allclose(pasted, 128, atol=6)


def test_only_a_colour_profile_that_fits_rgb_pixels_is_kept():
    def profile_after_pasting(mode, profile):
        photo = GRAIN.convert(mode)
        photo.info["icc_profile"] = profile
        face = face_of(photo, TILTED)
        return paste_edit(photo, TILTED, face, face, face).info.get("icc_profile")

    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert profile_after_pasting("RGB", srgb) == srgb
    assert profile_after_pasting("L", srgb.replace(b"RGB ", b"GRAY", 1)) is None


def test_a_warp_moves_the_photos_own_detail_across_tiles():
    photo = Image.fromarray(noise(700, 700, 3))
    square = Square(670 + 30j, 640j)  # turned by a quarter, so down the face is left in the photo
    face, flow = face_of(photo, square), np.zeros((SIZE, SIZE, 2))
    flow[2:-2, 2:-2, 0] = 1
    edited = np.roll(face, -1, 0)
    edited[flow[..., 0] == 0] = face[flow[..., 0] == 0]
    pasted = np.asarray(paste_edit(photo, square, face, edited, face, flow), int)
    moved = np.roll(photo, 640 // SIZE, 1)
    assert np.abs(pasted - moved)[200:560, 200:560].max() <= 1


def test_detail_beside_an_edit_stays():
    photo = Image.fromarray(noise(320, 320, 3))
    face = face_of(photo, square := alignment.centre_square(photo))
    edited = face.copy()
    edited[:, :16] = noise(SIZE, 16, 3, seed=1) / 255
    pasted = np.asarray(paste_edit(photo, square, face, edited, face))
    np.testing.assert_array_equal(pasted[:, 166:], np.asarray(photo)[:, 166:])
