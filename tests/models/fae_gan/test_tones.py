import numpy as np
import pytest
import tensorflow as tf

from tf_caps.models.fae_gan.photographic.tones import light_around, retoned, tone_under

LEFT = tf.constant(np.float32(np.indices((1, 64, 64, 1))[2] < 32))
STRIPES = np.resize([0.2, 0.4], 64)[:, None, None]


def picture(levels):
    return tf.constant(np.broadcast_to((levels - 0.505) / 0.485, (1, 64, 64, 3)), "float32")


def changed(levels, tint=0.0, **moves):
    own = tone_under(picture(levels), LEFT)
    wanted = own._replace(**{name: getattr(own, name) + by for name, by in moves.items()})
    return levels + retoned(picture(levels), LEFT, 1.0, own, wanted, tint).numpy()[0] / 2


def test_a_shift_of_shade_is_a_power_of_the_levels_under_the_mask_alone():
    after = changed(STRIPES, shade=np.log(2))
    np.testing.assert_allclose(
        after[:2, :, 0], [[0.04] * 32 + [0.2] * 32, [0.16] * 32 + [0.4] * 32], 1e-5
    )


def test_a_wider_spread_parts_light_from_dark_and_keeps_their_mean():
    dark, light = np.log(-np.log(changed(STRIPES, spread=np.log(2))[:2, 0, 0]))
    before = np.log(-np.log([0.2, 0.4]))
    assert dark - light == pytest.approx(2 * (before[0] - before[1]), rel=0.05)
    assert dark + light == pytest.approx(before.sum(), abs=0.1)


def test_lightening_brings_out_strands_and_lifts_black_less():
    strands = np.resize([0.2, 0.3], 64)[:, None, None]
    dark, light = np.log(-np.log(changed(strands, shade=-1.0)[30:32, 8, 0]))
    assert dark - light > 1.3 * np.log(np.log(0.2) / np.log(0.3))
    black, dim = (changed(np.float32(level), shade=-1.0)[0, 0, 0] for level in (0.03, 0.2))
    assert dim == pytest.approx(0.2 ** np.exp(-1), 1e-3) and black < 0.8 * 0.03 ** np.exp(-1)


def test_a_tint_warms_a_shadow_more_than_a_highlight():
    levels = np.resize([0.2, 0.95], 64)[:, None, None]
    shadow, highlight = changed(levels, 1.0, hue=np.float32([0.4, 0, -0.4]))[:2, 0]
    assert shadow[0] / shadow[2] > 2 > 1.05 > highlight[0] / highlight[2]


def test_the_light_follows_the_exposure_of_what_the_mask_leaves():
    dim, bright = (light_around(picture(level), 0 * LEFT) for level in (0.3, 0.6))
    assert (bright.brightness - dim.brightness).numpy().item() == pytest.approx(np.log(2), abs=0.02)
    plain, dyed = (light_around(picture(0.6 - dye * LEFT.numpy()), LEFT) for dye in (0, 0.5))
    np.testing.assert_allclose(
        [dyed.brightness, dyed.hidden], [plain.brightness, [[[[0.5]]]]], atol=0.02
    )
