from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit
from support.transforming import VARIANTS, random_images, random_model, tiny_config

from tf_caps.data.batching import untuned
from tf_caps.errors import UsageError
from tf_caps.models.transforming_ae.config import PRESETS
from tf_caps.models.transforming_ae.model import TransformingAutoencoder
from tf_caps.models.transforming_ae.optimizer import orthogonalized
from tf_caps.models.transforming_ae.pairs import make_pairs


def by_the_formulas(model, image, transform):
    """Each capsule's image, one capsule at a time, with the study's sigmoids."""
    drawn, center = [], None
    for weights in zip(*model.capsules.get_weights(), strict=True):
        read, read_bias, head, head_bias, gen, gen_bias, draw, draw_bias = weights
        presence, *pose = expit(read @ image.ravel() + read_bias[0]) @ head + head_bias[0]
        if model.config.variant == "translation":
            moved = pose + transform
        elif model.config.variant == "affine":
            moved = (np.vstack([transform, [0, 0, 1]]) @ np.reshape(pose, (3, 3))).ravel()
        else:
            if center is None or model.config.variant == "rotation":
                center = complex(*pose[2:])
            point = center + (complex(*pose[:2]) - center) * np.exp(-1j * np.radians(transform))
            moved = np.array([point.real, point.imag])
        drawn.append(expit(presence) * (expit(moved @ gen + gen_bias[0]) @ draw + draw_bias[0]))
    return np.reshape(drawn, (-1, *image.shape))


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_batched_products_are_the_formulas(variant):
    model = random_model(variant, preset="paper", image_shape=(7, 9, 3))
    pairs = make_pairs(model.variant, random_images(model), tf.constant([0, 0]))
    inputs = zip(pairs["images"], pairs["transforms"].numpy(), strict=True)
    expected = np.stack([by_the_formulas(model, *each) for each in inputs], 1)
    reading, moved = model.read_and_move(pairs["images"], pairs["transforms"])
    drawn = model.capsules.capsule_images(reading.presence, moved)
    np.testing.assert_allclose(drawn, expected, atol=1e-5)
    np.testing.assert_allclose(model(pairs)["output"], expit(expected.sum(0)), atol=1e-5)
    error = np.sum((expit(expected.sum(0)) - pairs["targets"]) ** 2) / 6
    assert float(model.loss_terms(pairs, False)["loss"]) == pytest.approx(error, rel=1e-5)


def test_the_paper_preset_has_the_studys_size():
    model = TransformingAutoencoder(replace(PRESETS["paper"], image_shape=(28, 28, 1)))
    assert model.count_params() == 60 * 24_407


@pytest.mark.parametrize("variant", ["translation", "rotation", "affine"])
def test_it_learns_to_move_spots_that_it_has_not_seen(variant):
    keras.utils.set_random_seed(0)
    rows, columns = np.mgrid[-5:6, -5:6]
    x, y = np.random.default_rng(0).uniform(-2.5, 2.5, (2, 500, 1, 1))
    spots = np.float32(np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 4))[..., None]
    sizes = {"image_shape": (11, 11, 1), "generation_units": 12, "max_shift": 2}
    model = TransformingAutoencoder(tiny_config(variant, steps=300, learning_rate=0.03, **sizes))
    model.compile(steps_per_execution=50)
    batches = tf.data.Dataset.from_tensor_slices(spots[:400]).repeat(24).batch(32, True)
    model.fit(untuned(batches), shuffle=False, verbose=0)

    pairs = make_pairs(model.variant, spots[400:], tf.constant([0, 0]))
    targets = pairs["targets"].numpy()
    error = np.mean((model(pairs)["output"] - targets) ** 2)
    assert error < 0.2 * min(targets.var(0).mean(), np.mean((spots[400:] - targets) ** 2))


def test_images_alone_are_not_moved():
    model = random_model("affine")
    outputs = model.predict(random_images(model), batch_size=4, verbose=0)
    np.testing.assert_allclose(outputs["moved_poses"], outputs["poses"], atol=1e-6)


@pytest.mark.parametrize(
    ("images", "transforms"), [((2, 7, 9, 1), (2,)), ((2, 7, 9, 1), (3, 2)), ((2, 9, 7, 1), (2, 2))]
)
def test_wrong_shapes_are_named(images, transforms):
    with pytest.raises(UsageError, match=r"one shift of shape \(2,\)"):
        random_model()({"images": np.zeros(images), "transforms": np.zeros(transforms)})


@pytest.mark.parametrize(
    "setting", [{"max_shift": 0}, {"max_angle": 181}, {"distortion": 0.5}, {"input_shift": -1}]
)
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        tiny_config(**setting)


def test_orthogonalising_gives_the_polar_factor_and_leaves_zero_alone():
    rng = np.random.default_rng(0)
    matrices = np.float32(rng.normal(size=(3, 4, 50)) * [[1], [0.5], [0.3], [0.1]])
    matrices[1] *= 1e-6
    matrices[2] = 0
    left, _, right = np.linalg.svd(matrices[:2], full_matrices=False)
    found = orthogonalized(tf.constant(matrices)).numpy()
    np.testing.assert_allclose(found[:2], left @ right, atol=0.01)
    assert not found[2].any()
