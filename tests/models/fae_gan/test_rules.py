"""Conflicts, losses and scores against values worked by hand."""

import numpy as np
import pytest
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.models.fae_gan.attributes import resolve
from tf_caps.models.fae_gan.config import MethodConfig
from tf_caps.models.fae_gan.editing import as_wishes
from tf_caps.models.fae_gan.evaluation import edit_scores
from tf_caps.models.fae_gan.game import Game
from tf_caps.models.fae_gan.losses import as_levels, cross_entropy
from tf_caps.models.fae_gan.redrawing.wasserstein import gradient_penalty

NAMES = ("Bald", "Bangs", "black hair", "Blond_Hair", "Receding_Hairline", "Eyeglasses")


@pytest.mark.parametrize(
    ("source", "levels", "target"),
    [
        ([0, 1, 1, 0, 0, 1], {"Blond_Hair": 1}, [0, 1, 0, 1, 0, 1]),
        ([0, 1, 1, 0, 0, 1], {"blond hair": 0.25}, [0, 1, 0.75, 0.25, 0, 1]),
        ([0, 1, 1, 0, 0, 1], {"Blond_Hair": 0, "Eyeglasses": 0}, [0, 1, 1, 0, 0, 0]),
        ([1, 0, 1, 0, 1, 0], {"Bangs": 1}, [0, 1, 1, 0, 0, 0]),
        ([0, 1, 0, 0, 1, 0], {"Bald": 1}, [1, 0, 0, 0, 1, 0]),
    ],
)
def test_an_attribute_that_is_added_pushes_out_its_rivals(source, levels, target):
    found = resolve(np.float32([source]), as_wishes(levels, NAMES)[None], NAMES)
    np.testing.assert_array_equal(found, [target])


def test_a_flip_adds_or_removes():
    source = np.float32([[0, 0, 1, 0, 0, 0]] * 3)
    found = Game(MethodConfig(label_names=NAMES)).flipped(source, tf.constant([2, 3, -1]))
    np.testing.assert_array_equal(found[:, 2:4], [[0, 0], [0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ({}, "Name a change"),
        ({"Glasses": 1}, "nearest is Eyeglasses"),
        ({"Bald": 1.5}, "from 0 to 1"),
        ({"Bald": float("nan")}, "from 0 to 1"),
        ({"Bald": 1, "bald": 0}, "twice"),
        ({"Bald": 1, "Bangs": 0.5}, "Bald and Bangs exclude each other"),
    ],
)
def test_wishes_that_cannot_be_met_are_refused(levels, message):
    with pytest.raises(UsageError, match=message):
        as_wishes(levels, NAMES)


def test_an_unknown_label_adds_no_loss():
    logits = tf.constant([[np.log(3), np.log(3), 50]], tf.float32)
    expected = (np.log(4 / 3) + np.log(4)) / 3
    assert cross_entropy(logits, as_levels([[1, 0, -1]])).numpy() == pytest.approx(expected)


def test_the_penalty_is_taken_between_real_and_fake_and_trains_the_critic():
    scale = tf.Variable(1.0)
    real, fake = tf.zeros((2, 2, 2, 1)), tf.ones((2, 2, 2, 1))
    with tf.GradientTape() as tape:
        # The gradient of this score is scale * x, whose length is 2 * scale * mix.
        penalty = gradient_penalty(
            lambda x: scale * tf.reduce_sum(x**2, [1, 2, 3]) / 2, real, fake, tf.constant([0.25, 1])
        )
    assert penalty.numpy() == pytest.approx((0.25 + 1) / 2)
    assert tape.gradient(penalty, scale).numpy() == pytest.approx((-0.5 + 4) / 2)


def test_scores_tell_adding_from_removing_and_skip_unknown_labels():
    labels = np.int8([[0, 1], [0, 0], [1, -1]])
    original = np.array([[0, 1], [1, 0], [1, 1]], bool)
    after_first, after_second = [[1, 0], [1, 0], [1, 0]], [[0, 0], [0, 0], [0, 0]]
    edits = np.stack([after_first, after_second], axis=1).astype(bool)
    verdicts = {"original": original, "reconstruction": ~original, "edits": edits}
    expected = {
        "add_accuracy/a": 1,
        "remove_accuracy/a": 0,
        "add_accuracy/b": 0,
        "remove_accuracy/b": 1,
        "edit_accuracy": (2 / 3 + 1 / 2) / 2,
        "edit_accuracy_unedited": (1 / 3 + 0) / 2,
        "edit_accuracy_reconstruction": (2 / 3 + 1) / 2,
        "add_accuracy_real/a": 1,
        "remove_accuracy_real/a": 1 / 2,
        "edit_accuracy_real": ((1 + 1 + 1 / 2) / 3 + 1) / 2,
        "judge_accuracy": (2 / 3 + 1) / 2,
        "preservation_error": (1 / 2 + 0) / 2,
        "preservation_error_unedited": (0 + 1 / 2) / 2,
    }
    scores = edit_scores(verdicts, labels, ["a", "b"])
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
