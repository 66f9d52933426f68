import numpy as np
import pytest
from support.faces import NAMES, banded

from tf_caps.models.fae_gan import appearance
from tf_caps.models.fae_gan.local.regions import attribute_regions
from tf_caps.photos.alignment import MEAN_LANDMARKS


def test_the_scored_regions_hold_their_own_landmarks_and_no_others():
    eyes, mouth, hair, none = appearance.regions(
        ["Eyeglasses", "Smiling", "blond hair", "Male"], 64
    )
    at = np.int64(64 * MEAN_LANDMARKS.imag), np.int64(64 * MEAN_LANDMARKS.real)
    assert [each[at].tolist() for each in (eyes, mouth, hair)] == [
        [1, 1, 0, 0, 0],
        [0, 0, 0, 1, 1],
        [0] * 5,
    ]
    assert np.isnan(none).all() and not (appearance.cheeks(64) * (eyes + mouth + hair))[41:].any()
    assert appearance.cheeks(32).sum() == pytest.approx(1)


@pytest.mark.parametrize("offset, low, high", [(0, 0.85, 1), (3, 0, 0.05)])
def test_realism_is_how_often_edits_pass_for_real(offset, low, high):
    real, edited = np.random.default_rng(0).normal(size=(2, 200, 5))
    assert low <= appearance.realism(real, edited + offset, np.arange(400).reshape(2, 200)) <= high


def test_an_editor_finds_where_each_attribute_shows():
    bald, bangs, third = attribute_regions(banded(200), NAMES)[:, :, 16]
    assert third[25:29].min() == 1 and not third[:18].any()
    assert (bald == bangs).all() and bald[5:19].min() == 1 and not bald[26:].any()
