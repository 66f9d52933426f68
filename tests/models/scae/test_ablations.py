"""Each ablation and option changes what it names."""

import numpy as np
import pytest
import tensorflow as tf

from tf_caps.errors import UsageError
from tf_caps.layers import SetTransformer

CANVAS = tf.random.stateless_uniform((4, 24, 24, 1), (0, 0))


def votes_of(model):
    return model.objects.explain(model.levels(model.part_encoder(CANVAS))[0].objects).votes


def test_a_term_of_weight_zero_leaves_the_loss(build):
    full = build("paper").loss_terms(CANVAS, False)
    for kind, weights in (("prior", (2, 0.35)), ("posterior", (0.7, 0.2))):
        names = f"{kind}_within", f"{kind}_between"
        terms = build("paper", **{f"{name}_weight": 0.0 for name in names}).loss_terms(
            CANVAS, False
        )
        assert full.keys() - terms.keys() == set(names)
        removed = np.dot(weights, [full[name] for name in names])
        assert float(full["loss"] - terms["loss"]) == pytest.approx(removed, abs=1e-3)


@pytest.mark.parametrize("quiet", ["part_noise", "object_noise"])
def test_each_noise_can_be_switched_off_alone(build, quiet):
    model = build("paper", encoder="paper", **{quiet: 0.0})
    parts = model.part_encoder(CANVAS)
    same_parts = np.array_equal(
        model.part_encoder(CANVAS, training=True)["presence"], parts["presence"]
    )
    same_objects = np.array_equal(
        *(model.levels(parts, flag)[0].objects.presence for flag in (True, False))
    )
    assert (same_parts, same_objects) == (quiet == "part_noise", quiet == "object_noise")


@pytest.mark.parametrize("similarity", [False, True])
def test_similarity_makes_poses_and_votes_scaled_rotations(build, similarity):
    model = build("paper", similarity=similarity)
    for poses in (model.part_encoder(CANVAS)["poses"], votes_of(model)["votes"]):
        xx, xy, _, yx, yy, _ = np.moveaxis(poses, -1, 0)
        assert np.allclose([xx, xy], [yy, -yx], atol=1e-6) == similarity


def test_no_deformations(build):
    assert np.all(votes_of(build("paper"))["deformation"] > 0)
    assert np.all(votes_of(build("paper", deformations=False))["deformation"] == 0)


def test_mean_pooling_forgets_positions_and_dense_pooling_does_not(build):
    dots = np.zeros((2, 40, 40, 1), "float32")
    dots[0, 16, 16] = dots[1, 20, 20] = 50
    for pooling in ("mean", "dense"):
        # The dot moves by one cell of the last map, which sees it whole in both places.
        model = build("paper", encoder="paper", pooling=pooling, image_shape=(68, 68, 1))
        features = model.part_encoder(np.pad(dots, [(0, 0), (20, 20), (20, 20), (0, 0)]))[
            "features"
        ]
        assert np.allclose(*features, atol=1e-5) == (pooling == "mean")


def test_an_mlp_replaces_the_set_transformer_and_sees_the_order_of_parts(build):
    for kind in ("set_transformer", "mlp"):
        model = build("paper", object_encoder=kind)
        encoder = model.objects.encoder
        parts = model.levels(model.part_encoder(CANVAS))[0].objects.parts
        backwards = {name: value[:, ::-1] for name, value in parts.items()}
        unchanged = np.allclose(encoder(parts), encoder(backwards), atol=1e-5)
        assert unchanged == isinstance(encoder.network, SetTransformer) == (kind != "mlp")


def test_without_special_features_parts_have_no_colour(build):
    model = build("paper", special_features=0)
    parts = model.part_encoder(CANVAS)
    assert parts["features"].shape == (4, 3, 0)
    np.testing.assert_array_equal(model.part_decoder(parts)["colors"], 1)
    assert np.isfinite(model.loss_terms(CANVAS, False)["loss"])


@pytest.mark.parametrize(
    ("preset", "settings", "added"),
    [
        ("paper", {"predicted_templates": True}, lambda model: model.part_decoder.offset_head),
        ("quick", {"learned_background": True}, lambda model: model.part_decoder.backdrop_color),
        ("quick", {"object_layers": 2}, lambda model: model.objects.upper.decoder.pose_head),
        ("paper", {"object_layers": 2}, lambda model: model.objects.upper.decoder.pose_head),
    ],
    ids=["predicted_templates", "learned_background", "object_layers", "object_layers-paper"],
)
def test_what_a_proposal_adds_is_trained(build, preset, settings, added):
    model = build(preset, **settings)
    images = CANVAS[:, :12, :12]
    with tf.GradientTape() as tape:
        loss = model.loss_terms(images, training=True)["loss"]
    assert np.abs(tape.gradient(loss, added(model).kernel)).max() > 0
    assert model(images)["presence"].shape == (4, model.config.num_capsules)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"information_weight": 1.0}, "presence is 'sigmoid', but it must be softmax"),
        ({"num_codes": 3}, "a divisor of the 4 capsules"),
        ({"mine_at": (1.0,)}, r"fractions in \[0, 1\)"),
        ({"parts_weight": -1.0}, "0 or more"),
        ({"predicted_templates": True, "special_features": 0}, "special_features is 0"),
    ],
)
def test_settings_that_cannot_work_are_refused(build, settings, message):
    with pytest.raises(UsageError, match=message):
        build("paper", **settings)
