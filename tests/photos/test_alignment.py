import cmath

import numpy as np
import pytest
from PIL import Image
from support.image_files import noise

from tf_caps.photos import alignment
from tf_caps.photos.alignment import MEAN_LANDMARKS, Square


def test_landmarks_that_were_turned_scaled_and_shifted_give_that_square():
    edge, corner = cmath.rect(300, 0.4), 50 - 20j
    square = alignment.square_around(corner + edge * MEAN_LANDMARKS)
    assert (square.corner, square.edge) == pytest.approx((corner, edge))


def test_a_nose_that_swings_leaves_the_square_where_it_is():
    square = alignment.square_around(100 * MEAN_LANDMARKS + [0, 0, 15, 0, 0])
    assert (square.corner, square.edge) == pytest.approx((0, 100), abs=1e-9)


def test_the_centre_square_of_a_celeba_picture_starts_at_row_20():
    pixels = noise(218, 178, 3)
    photo = Image.fromarray(pixels)
    face = alignment.cut(photo, alignment.centre_square(photo), 178)
    np.testing.assert_array_equal(face, pixels[20:198])


def test_a_quarter_turn_is_cut_pixel_for_pixel():
    pixels = noise(30, 40, 3)
    face = alignment.cut(Image.fromarray(pixels), Square(25 + 4j, 16j), 16)
    np.testing.assert_array_equal(face, np.rot90(pixels[4:20, 9:25]))


@pytest.mark.parametrize("side", [10, 40, 150])  # enlarged, shrunk once and shrunk twice
def test_each_pixel_of_a_tilted_square_comes_from_its_own_place(side):
    y, x = np.indices((256, 256), np.uint8)
    photo = Image.fromarray(np.dstack([x, y, x]))
    edge = cmath.rect(side, 0.5)
    corner = 128 + 128j - edge * (0.5 + 0.5j)
    face = alignment.cut(photo, Square(corner, edge), 16)[1:-1, 1:-1]
    rows, columns = (np.indices((16, 16))[:, 1:-1, 1:-1] + 0.5) / 16
    expected = corner + edge * (columns + 1j * rows) - (0.5 + 0.5j)
    # Each of the three resampling steps rounds to whole levels.
    np.testing.assert_allclose(face[..., 0], expected.real, atol=1.5)
    np.testing.assert_allclose(face[..., 1], expected.imag, atol=1.5)


def test_fine_stripes_shrink_to_grey():
    photo = Image.fromarray(np.tile(np.uint8([0, 255]), (400, 200)))
    face = alignment.cut(photo, Square(100 + 20j, cmath.rect(250, 0.2)), 16)
    np.testing.assert_allclose(face, 127.5, atol=6)


def test_beyond_the_photo_its_outermost_pixels_go_on():
    pixels = noise(20, 30, 3)
    face = alignment.cut(Image.fromarray(pixels), Square(-5 + 10j, 16), 16)
    expected = np.pad(pixels[10:, :11], [(0, 6), (5, 0), (0, 0)], mode="edge")
    np.testing.assert_array_equal(face, expected)
