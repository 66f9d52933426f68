import numpy as np
import pytest
import tensorflow as tf
from support.faces import arrays, band_levels, banded

from tf_caps.data import Faces
from tf_caps.errors import UsageError
from tf_caps.models.fae_gan import EditorConfig, PhotographicConfig
from tf_caps.models.fae_gan.game import Round
from tf_caps.models.fae_gan.redrawing.base import LabelledFaces
from tf_caps.models.fae_gan.redrawing.fae import FaeGame
from tf_caps.training.devices import Devices
from tf_caps.training.interrupts import StopRequest
from tf_caps.training.loop import take_steps
from tf_caps.training.request import Request

# Where a method's own terms end. Each is outside its range if the term is given no weight.
MECHANISMS = {
    "fae_gan": {"reconstruction": (0, 0.25)},
    "attgan": {"reconstruction": (0, 0.25)},
    "stargan": {},  # its cycle has the next test
    "icgan": {"noise_error": (0, 0.7), "attribute_error": (0, 0.2)},
    "fader": {"critic_classification": (0.4, np.inf)},
}


# The photographic editor learns in test_commands.py.
@pytest.mark.parametrize(
    "changes",
    [
        {"method": "attgan", "conditioning": "target", "warm_up_share": 0},
        {"method": "fae_gan", "warm_up_share": 0, "steps": 500, "learning_rate": 2e-3},
        # After 300 steps its edits still swing, and then rounding decides the outcome.
        {"method": "stargan", "conditioning": "target", "warm_up_share": 0, "steps": 500},
        # Any narrower or faster, its GAN now and then collapses and ignores some attributes.
        {"method": "icgan", "steps": 800, "batch_size": 16, "learning_rate": 1e-3}
        | {"decoder_width": 8, "critic_width": 8, "max_width": 32},
        {"method": "fader", "steps": 600, "fader_weight": 0.1},
    ],
    ids=lambda changes: changes["method"],
)
@pytest.mark.slow
def test_each_baseline_learns_to_edit(built, changes):
    model = built(**changes)
    curriculum = model.game.curriculum(banded(200))
    steps = take_steps(model, curriculum, Devices("single"), 0, StopRequest())
    late = [terms for _, terms in steps][-50:]
    for term, (low, high) in MECHANISMS[changes["method"]].items():
        assert low < np.mean([terms[term] for terms in late]) < high
    images, source = arrays(banded(40, seed=1))
    target = np.column_stack([source[:, :2], 1 - source[:, 2]])
    is_right = (band_levels(model.generate(images, source, target)) > 0.5) == target
    assert is_right.mean(0).min() > 0.85


def test_stargan_is_asked_to_undo_its_own_edits(built):
    plain = {"conditioning": "target", "own_share": 0, "flip_share": 0, "reconstruction_share": 1}
    model = built("stargan", **plain)
    images, source = (part.astype(np.float32) for part in arrays(banded(4)))
    target = np.roll(source, 1, axis=0)
    undone = model.generate(model.generate(images, source, target), target, source)
    term = model.game.play(Round(2 * images - 1, source, training=False))["reconstruction"]
    assert float(term) == pytest.approx(2 * np.abs(undone - images).mean(), rel=1e-4)
    assert model.game.stakes()["generator"]["reconstruction"] == 10


def test_the_papers_step_moves_the_critic_more_often_and_each_rate_falls_once(built):
    paper = {"conditioning": "target", "simultaneous": False, "warm_up_share": 0}
    model = built("fae_gan", **paper, skips="none", critic_steps=2, steps=3, fine_tune_share=1 / 3)
    rates = []
    for batch in model.game.curriculum(banded(40)).batches(0).take(3):
        assert batch["images"].shape == (8, 3, 32, 32, 3)
        rates.append([float(optimizer.learning_rate) for optimizer in model.all_optimizers()])
        model.update(batch)
    assert [int(optimizer.iterations) for optimizer in model.all_optimizers()] == [3, 6]
    np.testing.assert_allclose(rates, [[3e-3, 3e-3], [3e-3, 3e-3], [3e-4, 3e-4]], rtol=1e-5)


def test_the_default_weights_are_the_published_ones(tiny):
    keys = ["reconstruction_weight", "classification_weight", "critic_classification_weight"]
    game = FaeGame(tiny("fae_gan", **{key: getattr(EditorConfig, key) for key in keys}))
    assert game.stakes() == {
        "generator": {"adversarial": 1, "classification": 10, "reconstruction": 100},
        "critic": {"wasserstein": -1, "gradient_penalty": 10, "critic_classification": 1},
    }


@pytest.mark.parametrize(("skips", "reaching"), [("attention", 5), ("plain", 5), ("none", 1)])
def test_skips_decide_which_of_the_encoders_maps_reach_the_picture(tiny, skips, reaching):
    generator = FaeGame(tiny("fae_gan", skips=skips)).generator
    images, levels = (part.astype(np.float32) for part in arrays(banded(2)))
    features = generator.encode(images)
    with tf.GradientTape() as tape:
        tape.watch(features)
        decoded = generator.decode(features, levels)
    assert sum(slope is not None for slope in tape.gradient(decoded.images, features)) == reaching
    assert [maps.shape[1] for maps in decoded.attention] == [2, 4, 8, 16] * (skips == "attention")


def test_intensity_stretches_only_what_changes(tiny):
    source, target = np.float32([[0, 1, 1, 0]]), np.float32([[1, 0, 1, 0]])
    paper, difference = (FaeGame(tiny("fae_gan", conditioning=c)) for c in ("target", "difference"))
    np.testing.assert_array_equal(paper.code(source, target), [[1, -1, 1, -1]])
    np.testing.assert_array_equal(paper.code(source, target, 2), [[2, -2, 1, -1]])
    np.testing.assert_array_equal(difference.code(source, target, 2), [[2, -2, 0, 0]])


def test_fit_finds_the_regions_and_trains_the_judge(built):
    model = built("photographic", drawn=())
    model.fit(*arrays(banded(200)), batch_size=4, verbose=0)
    images, labels = arrays(banded(20, seed=1))
    outputs = model(images, np.float32([-1, -1, 0.5]))
    np.testing.assert_array_equal(outputs["probabilities"] > 0.5, labels)
    change = np.abs(outputs["edited"] - images)
    is_outside = model.game.generator.atlas.reach()[2] == 0
    assert is_outside[:8].all() and change[:, is_outside].max() < 1e-6
    assert change[:, :11].max() < 1 / 255 and change[:, 24:].mean() > 0.1
    with pytest.raises(UsageError, match=r"faces of shape \(32, 32, 3\)"):
        model(images[:, :16])


def test_the_retoucher_stops_learning_before_the_inpainter(built, monkeypatch):
    monkeypatch.setattr(PhotographicConfig, "early_steps", 1)
    model = built("photographic", steps=3, batch_size=3, drawn=("Bangs",))
    curriculum = model.game.curriculum(banded(20))
    steps = take_steps(model, curriculum, Devices("single"), 0, StopRequest())
    assert [terms["tone"] > 0 for _, terms in steps] == [True, False, False]
    assert [int(each.iterations) for each in model.all_optimizers()] == [3, 3, 1, 1]


def test_a_wish_outweighs_a_judge_that_is_in_doubt_but_not_one_that_is_sure(built):
    model, images = built("photographic"), np.zeros((3, 32, 32, 3), "float32")
    chances = np.float32([[0.01, 0.2, 0.2], [0.99, 0.8, 0.8], [0.2, 0.8, 0.2]])
    wishes = np.float32([[0, 0, -1], [1, 1, -1], [0.5, 0.5, 1]])
    expected = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    np.testing.assert_array_equal(model.present(images, chances, wishes), expected)


def test_a_follower_moves_with_its_leader_unless_it_is_named(built):
    game = built("photographic").game
    game.generator.atlas.follows.assign([[0, 0, 0], [0, 0, 0], [0, -1, 0]])
    source = np.float32([[0, 0, 1], [0, 0, 1], [0, 0, 1], [0, 1, 1], [0, 1, 0]])
    wishes = np.float32([[-1, -1, 0], [-1, -1, 0.75], [-1, 0, 0], [-1, -1, 0], [-1, 0, -1]])
    ends = [[0, 1, 0], [0, 0.25, 0.75], [0, 0, 0], [0, 1, 0], [0, 0, 0]]
    np.testing.assert_array_equal(game.aim(source, wishes), ends)


def config_of(preset, **settings):
    return Request("fae_gan", None, settings, {"preset": preset}).new_record().config


def test_the_preset_chooses_a_method_unless_the_user_does():
    assert config_of("quick") == PhotographicConfig() and config_of("paper") == EditorConfig()
    icgan = config_of("redrawing", method="icgan", steps=5)
    assert (icgan.image_size, icgan.batch_size, icgan.steps) == (64, 32, 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "gan"}, "one of photographic, fae_gan, attgan"),
        ({"method": "local"}, "must be photographic"),
        ({"cycle_weight": 1}, "setting of method=stargan, and this model has method=photographic"),
        ({"method": "fader", "skips": "none"}, "setting of method=photographic or fae_gan"),
    ],
)
def test_a_setting_that_the_method_would_not_use_is_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        config_of("quick", **settings)


def test_faces_with_a_rare_value_are_repeated(tiny):
    labels = np.zeros((20, 3), np.int8)
    labels[:10, 0], labels[3, 1], labels[:, 2] = 1, 1, -1
    faces = Faces(banded(20).images, labels)
    shown = LabelledFaces(tiny("fae_gan", rare_share=0.2), faces, 1).faces
    assert len(shown) == 23 and shown.labels[:, 1].sum() == 4
