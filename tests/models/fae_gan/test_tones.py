import numpy as np
import pytest
import tensorflow as tf

from tf_caps.models.fae_gan.photographic.disguises import disguised
from tf_caps.models.fae_gan.photographic.palette import Palette, usual_tone
from tf_caps.models.fae_gan.photographic.tones import (
    blend,
    evened,
    light_around,
    tone_under,
    unmixed,
)

LEFT = tf.constant(np.float32(np.indices((1, 64, 64, 1))[2] < 32))
CORNER = tf.constant(np.float32(np.indices((1, 64, 64, 1))[1:3].max(0) < 12))
STRIPES = np.resize([0.2, 0.4], 64)[:, None, None]


def picture(levels):
    return tf.constant(np.broadcast_to((levels - 0.505) / 0.485, (1, 64, 64, 3)), "float32")


def test_a_tone_is_the_mean_colour_under_the_mask():
    levels = np.where(LEFT[0] > 0, STRIPES * [2, 1, 0.5], 0.9)
    tone = tone_under(picture(levels), LEFT)
    np.testing.assert_allclose(np.exp(tone).ravel(), [0.6, 0.3, 0.15], atol=1e-3)


def greys(*levels):
    return np.float32(levels).reshape(1, 1, -1, 1).repeat(3, 3)


@pytest.mark.parametrize(
    ("aim", "expected"),
    [(0.2, [0, 0.1, 0.2, 0.3, 0.5]), (0.7, [0.12, 0.4512, 0.7, 0.8, 1])],  # a screen: 0.5, 0.6
)
def test_a_blend_multiplies_what_darkens_and_screens_all_but_the_shadows(aim, expected):
    before = greys(0, 0.2, 0.4, 0.6, 1)
    change = blend(2 * before - 1, np.log(greys(0.4)), np.log(greys(aim)))
    np.testing.assert_allclose(before + change / 2, greys(*expected), atol=1e-6)


def test_the_edge_of_black_hair_on_a_white_wall_lightens_with_the_rest():
    cover, own, aim = greys(0.25, 0.5, 0.75, 1), greys(0.1), greys(0.6)
    mixed = 2 * (cover * own + 1 - cover) - 1
    change = cover * blend(unmixed(mixed, cover, np.log(own)), np.log(own), np.log(aim)) / 2
    np.testing.assert_allclose(change, cover * (aim - own), atol=0.05)  # mixed, it is 0.125 short


@pytest.mark.parametrize(
    ("own", "mask", "left"), [(0.05, 1.0, 0.25), (0.05, 0.0, 1), (0.481, 1.0, 1)]
)
def test_a_green_blotch_fades_from_a_thing_whose_tone_moved_far_and_from_no_other(own, mask, left):
    blond = greys(1) * np.float32([0.6, 0.45, 0.33])  # its grey is 0.481
    blotch = greys(1) * np.float32([-0.118, 0.06, 0])  # which has no grey
    change = evened(2 * (blond + blotch) - 1, mask, np.log(greys(own)), np.log(blond))
    np.testing.assert_allclose(blotch + change / 2, left * blotch, atol=1e-3)


def test_the_light_follows_the_exposure_of_what_the_mask_leaves():
    dim, bright = (light_around(picture(level), 0 * LEFT) for level in (0.3, 0.6))
    np.testing.assert_allclose(bright.adds - dim.adds, 0.65 * np.log(2), atol=0.01)
    plain, dyed = (light_around(picture(0.6 - dye * LEFT.numpy()), LEFT) for dye in (0, 0.5))
    np.testing.assert_allclose(dyed.adds, plain.adds, atol=0.01)
    assert dyed.hidden.numpy().item() == pytest.approx(0.5, abs=0.02)


def test_a_palette_aims_past_the_other_state_and_dimmer_in_a_dim_photo():
    def face(hair, skin=0.6):
        return picture(np.where(CORNER[0] > 0, hair, skin))

    palette, own = Palette(2), tf.constant([[0.0, 1.0]])
    faces = tf.concat([face(x) for x in (0.2, 0.2, 0.9, 0.5, 0.5, 0.05)], 0)
    palette.study(1, faces, tf.tile(CORNER, [6, 1, 1, 1]), np.int8([0, 0, 0, 1, 1, -1]))
    gained, lost, dim = (
        np.exp(palette.aim(image, CORNER, own, tf.constant([[adds]]))).mean()
        for image, adds in ((face(0.2), True), (face(0.5), False), (face(0.1, 0.3), True))
    )
    # 0.5 * 2.5**0.2 is 0.6, a lift of log 3, which is held back by exp(-0.08 * 1.1**2).
    assert (gained, lost) == pytest.approx((0.545, 0.2 / 2.5**0.2), abs=0.01)
    assert 0.5 * gained < dim < 0.7 * gained


def test_a_disguise_takes_the_other_tone_under_the_mask_alone():
    def draw(side, channels):
        return tf.fill([1, side, side, channels], 0.75)  # all of the way

    real, other = picture(2 * STRIPES), np.log(np.float32([[[[0.2, 0.15, 0.1]]]]))
    hidden = disguised(real, LEFT, other, draw)
    np.testing.assert_allclose(np.exp(tone_under(hidden, LEFT)), np.exp(other), atol=0.02)
    np.testing.assert_allclose(hidden[:, :, 32:], real[:, :, 32:], atol=1 / 255)
    assert np.all(hidden[0, 0:64:2, :30] < hidden[0, 1:64:2, :30])


def test_the_usual_tone_of_black_grey_and_blond_hair_is_not_green():
    tones = np.log([[0.1, 0.1, 0.1], [0.6, 0.6, 0.6], [0.95, 0.8, 0.3]])
    np.testing.assert_allclose(np.exp(usual_tone(tones)), 0.6)
