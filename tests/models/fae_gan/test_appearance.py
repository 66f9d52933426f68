import keras
import numpy as np
import pytest
import tensorflow as tf
from support.faces import NAMES, banded

from tf_caps.data import Faces, Split
from tf_caps.models.fae_gan import appearance
from tf_caps.models.fae_gan.photographic.gauge import Gauge
from tf_caps.models.fae_gan.photographic.masks import agreed
from tf_caps.models.fae_gan.photographic.survey import survey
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
    bald, bangs, third = survey(banded(200), NAMES, drawn=()).regions[1, :, :, 16]
    assert third[25:29].min() == 1 and not third[:18].any()
    assert (bald == bangs).all() and bald[5:19].min() == 1 and not bald[26:].any()


def test_a_small_pattern_is_drawn_and_a_wide_tint_is_retouched():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=(400, 2)).astype(np.int8)
    pixels = random.normal(100, 15, (400, 64, 64, 3))
    pixels[labels[:, 0] == 1, 12:24:4, 24:40] += 60
    pixels[labels[:, 1] == 1, 40:, :, 0] += 25
    found = survey(Faces(Split.from_arrays(np.uint8(pixels.clip(0, 255))), labels), ["a", "b"])
    assert found.is_drawn.tolist() == [True, False]
    assert found.regions[:, 0, 14:20, 26:38].min() == 1 and not found.regions[:, 0, 34:].any()
    assert found.is_retouched.tolist() == [False, True] and not found.moulds.any()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_fainter_shape_follows_one_that_it_comes_with_in_the_same_place(sign):
    random = np.random.default_rng(0)
    first = random.random(600) < 0.5
    near, far = (first ^ (random.random(600) < 0.15) for _ in range(2))
    pixels = random.normal(100, 15, (600, 64, 64, 3))
    pixels[first, 36:48:4, 20:44] += 60
    pixels[near, 38:46:4, 26:38] += 30
    pixels[far, 8:16:4, 26:38] += 30
    labels = np.int8([first, far, near == (sign > 0)]).T
    faces = Faces(Split.from_arrays(np.uint8(pixels.clip(0, 255))), labels)
    follows = survey(faces, NAMES, drawn=NAMES).follows
    np.testing.assert_array_equal(follows, [[0, 0, sign], [0, 0, 0], [0, 0, 0]])


def rippled(labels, random):
    """Smooth waves, which the first label lowers by a pixel."""
    rows, columns = np.indices((64, 64))
    waves = np.sin((rows - labels[:, :1, None]) / 2) * np.cos((columns - 31.5) / 4)
    return random.normal(120 + 50 * waves[..., None], 8, (len(labels), 64, 64, 3))


def test_what_moves_a_whole_face_is_moulded_by_that_move_and_chance_is_not():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=(400, 2)).astype(np.int8)
    found = survey(Faces(Split.from_arrays(np.uint8(rippled(labels, random))), labels), ["a", "b"])
    assert not (found.is_drawn[0] or found.is_retouched[0] or found.moulds[1].any())
    flow = found.moulds[0, 30:48, 24:40, :2].mean((0, 1))
    np.testing.assert_allclose(flow, [-1.8, 0], atol=0.2)  # it reads from above, and exaggerates
    assert not found.moulds[0, :6].any()


def test_glasses_leave_the_eyes_alone_until_they_are_taken_off():
    random = np.random.default_rng(0)
    labels = np.int8(random.random((400, 1)) < 0.2)
    pixels = random.normal(100, 15, (400, 64, 64, 3))
    pixels[labels[:, 0] == 1, 29:39:8, 18:46] -= 60
    pixels[labels[:, 0] == 1, 29:38, 31:33] -= 60
    faces = Faces(Split.from_arrays(np.uint8(pixels.clip(0, 255))), labels)
    off, on = survey(faces, ["glasses"], drawn=["glasses"]).regions[:, 0]
    eye = int(64 * MEAN_LANDMARKS[0].imag), int(64 * MEAN_LANDMARKS[0].real)
    assert (off[eye], on[eye], on[33, 32]) == (1, 0, 1)


def test_a_mask_fills_its_gap_in_one_colour_and_loses_its_spill_on_another():
    images = np.full((1, 16, 16, 3), 0.6, "float32")
    images[:, :, :8] = -0.7
    logits = np.where(images[..., :1] < 0, 3, -3).astype("float32")
    logits[0, 8, 6:10, 0] *= -1
    np.testing.assert_allclose(agreed(tf.constant(images), logits), images[..., :1] < 0, atol=0.2)


def test_the_gauge_ranks_marks_by_their_strength_though_labels_say_only_that_they_are_there():
    random = np.random.default_rng(0)
    strength = np.float32(random.uniform(0.1, 0.6, 200) * (np.arange(200) % 2))
    windows = np.float32(random.uniform(0, 0.5, (200, 1, 1, 1)) * np.ones((8, 8, 3)))
    windows[:, :4] -= strength[:, None, None, None]
    given = tf.constant(windows), tf.ones((200, 8, 8, 1)), tf.ones((200, 1))
    gauge, adam = Gauge(1, (8, 8)), keras.optimizers.Adam(0.05)
    for _ in range(100):
        with tf.GradientTape() as tape:
            loss = gauge.error(gauge(*given), given[2], np.sign(strength)[:, None])
        adam.apply(tape.gradient(loss, gauge.trainable_weights), gauge.trainable_weights)
    degrees = gauge(*given).numpy()[:, 0]
    assert np.corrcoef(degrees[1::2], strength[1::2])[0, 1] > 0.9
    assert degrees[strength > 0.55].min() > 1 > np.median(degrees[1::2])
    usual = gauge.usual(tf.ones((2, 1)), np.float32([[0], [1]]))[:, 0]
    np.testing.assert_allclose(usual, degrees.reshape(-1, 2).mean(0), atol=0.03)
