"""The script behind the manual's alignment figures measures in CelebA's own crop."""

import itertools

import numpy as np
import pytest
from PIL import Image

from experiments.commands import measure_alignment as script
from tf_caps.photos import alignment


def test_a_moved_photo_takes_its_crop_along():
    y, x = np.indices((218, 178), np.uint8)
    photo = Image.fromarray(np.dstack([x, y, x]))
    case = photo, alignment.centre_square(photo)
    before = alignment.cut(*case, 16)[1:-1, 1:-1]
    after = alignment.cut(*script.moved(case, np.random.default_rng(0)), 16)[1:-1, 1:-1]
    np.testing.assert_allclose(after, before, atol=2)


def test_errors_are_in_pixels_and_a_missed_face_is_counted(capsys):
    landmarks = alignment.MEAN_LANDMARKS + np.array([[3 + 4j], [np.nan]]) / 178
    script.print_errors("Shifted", script.grids(landmarks), script.GRID)
    assert "found 1 of 2; error in pixels of 178: median 5.0" in capsys.readouterr().out


@pytest.mark.real_data
def test_found_faces_are_framed_as_celeba_is(real_data):
    faces = script.training_faces(real_data / "celeba/img_align_celeba.zip")
    found = script.grids(script.landmarks_in_crop(list(itertools.islice(faces, 100, 109))))
    assert np.median(178 * np.abs(found - script.GRID).mean(axis=1)) < 5
