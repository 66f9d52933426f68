from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.spatial.distance import pdist

from tf_caps.data.constellations import draw_constellations
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.ccae.evaluation import scores
from tf_caps.training.request import Request

FAMILY = get_family("ccae")
SETS = draw_constellations(200, np.random.default_rng(1))


def build(preset, **settings):
    keras.utils.set_random_seed(0)
    return FAMILY.build_model(
        Request("ccae", None, settings, {"preset": preset}).new_record().config
    )


def outputs(model, scenes):
    return {name: value.numpy() for name, value in model(scenes.inputs()).items()}


def with_true_shapes():
    model = build("cpu")
    square, triangle = [(0, 0), (0, 1), (1, 0), (1, 1)], [(0, 1), (2, 0), (2, 2)]
    for capsule, shape in enumerate([square, triangle, square]):
        model.capsules.set_shape(capsule, np.array(shape))
    model.capsules.log_scale.assign(-5.0)
    return model


def test_the_transformer_learns_through_fit():
    model = build("quick", steps=400, num_blocks=1)
    before = scores(outputs(model, SETS), SETS)
    train = draw_constellations(400 * 32, np.random.default_rng(0)).inputs()
    model.compile()
    model.fit(train, batch_size=32, shuffle=False, verbose=0)
    after = scores(outputs(model, SETS), SETS)
    assert after["point_accuracy"] > max(0.78, before["point_accuracy"] + 0.1)
    assert after["point_score"] > before["point_score"]


def test_fit_restarts_the_search_and_refuses_points_outside_its_frame():
    model = build("cpu", steps=2, restarts=1)
    model.compile()
    with pytest.raises(UsageError, match="train with their own frame"):
        model.fit(replace(SETS, points=100 * SETS.points).inputs())
    model.fit(SETS.inputs(), batch_size=100, verbose=0)
    # Two steps move no random shape far: it has taken shapes from the data.
    assert scores(outputs(model, SETS), SETS)["point_accuracy"] > 0.9


def test_the_search_recovers_every_object_from_the_true_shapes():
    found = outputs(with_true_shapes(), SETS)
    assert scores(found, SETS)["point_accuracy"] == 1
    is_triangle = (SETS.labels == 2) & (SETS.presence > 0)
    np.testing.assert_array_equal(found["capsule"] == 1, is_triangle)
    np.testing.assert_array_equal(found["capsule_presence"][:, 1] > 0.5, is_triangle.any(1))


@pytest.mark.parametrize("make", [lambda: build("quick"), with_true_shapes], ids=["quick", "cpu"])
def test_order_and_padding_do_not_matter(make):
    model, scenes = make(), SETS.subset(np.flatnonzero(SETS.presence.any(1))[:8])
    padded = replace(
        scenes,
        points=np.pad(scenes.points[:, ::-1], [(0, 0), (0, 2), (0, 0)], constant_values=np.nan),
        presence=np.pad(scenes.presence[:, ::-1], [(0, 0), (0, 2)]),
    )
    plain, other = outputs(model, scenes), outputs(model, padded)
    np.testing.assert_allclose(plain["score"], other["score"], atol=0.01)
    np.testing.assert_array_equal(other["capsule"] == -1, padded.presence == 0)


@pytest.mark.parametrize(("decoder", "is_rigid"), [("capsules", True), ("points", False)])
def test_only_the_baseline_changes_its_shapes_from_scene_to_scene(decoder, is_rigid):
    votes = outputs(build("quick", decoder=decoder), SETS)["votes"][:, 0]
    lengths = np.array([pdist(shape) for shape in votes])
    assert (np.std(lengths / lengths.sum(1, keepdims=True), axis=0).max() < 1e-4) == is_rigid


def test_the_released_loss_has_its_weights_and_reaches_every_weight():
    model = build("paper")
    with tf.GradientTape() as tape:
        terms = model.loss_terms(SETS.subset(slice(32)).inputs(), training=True)
    expected = terms["points"] + terms["prior_within"] + terms["prior_between"]
    expected += 10 * (terms["deformation"] + terms["lone_point"])
    assert float(terms["loss"]) == pytest.approx(float(expected))
    for gradient in tape.gradient(terms["loss"], model.trainable_weights):
        assert gradient is not None and np.isfinite(gradient).all()


@pytest.mark.parametrize(
    ("preset", "key", "value"),
    [
        ("cpu", "decoder", "points"),
        ("cpu", "num_votes", 2),
        ("quick", "restarts", 1),
        ("quick", "frame", (0, 0, 0)),
        ("quick", "capsule_count_weight", -1),
    ],
)
def test_impossible_settings_are_named(preset, key, value):
    with pytest.raises(UsageError, match=f"^{key} is"):
        build(preset, **{key: value})
