import keras
import numpy as np
import pytest
import tensorflow as tf
from support.faces import NAMES, arrays, band_levels, banded

from tf_caps.data import Faces
from tf_caps.errors import UsageError
from tf_caps.models.fae_gan import EditorConfig, FaceEditor
from tf_caps.models.fae_gan.curriculum import LabelledFaces
from tf_caps.models.fae_gan.game import Round
from tf_caps.training.devices import Devices
from tf_caps.training.interrupts import StopRequest
from tf_caps.training.loop import take_steps


def built(settings):
    keras.utils.set_random_seed(0)
    model = FaceEditor(EditorConfig(**settings))
    model.compile()
    return model


# Where a method's own terms end. Each is outside its range if the term is given no weight.
MECHANISMS = {
    "fae_gan": {"reconstruction": (0, 0.25)},
    "attgan": {"reconstruction": (0, 0.25)},
    "stargan": {},  # its cycle has the next test
    "icgan": {"noise_error": (0, 0.7), "attribute_error": (0, 0.2)},
    "fader": {"critic_classification": (0.4, np.inf)},
}


# The local recipe learns in test_commands.py.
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
def test_each_baseline_learns_to_edit(tiny, changes):
    model = built(tiny | changes)
    curriculum = LabelledFaces(model.config, banded(200))
    steps = take_steps(model, curriculum, Devices("single"), 0, StopRequest())
    late = [terms for _, terms in steps][-50:]
    for term, (low, high) in MECHANISMS[changes["method"]].items():
        assert low < np.mean([terms[term] for terms in late]) < high
    images, source = arrays(banded(40, seed=1))
    target = np.column_stack([source[:, :2], 1 - source[:, 2]])
    is_right = (band_levels(model.generate(images, source, target)) > 0.5) == target
    assert is_right.mean(0).min() > 0.85


def test_stargan_is_asked_to_undo_its_own_edits(tiny):
    plain = {"conditioning": "target", "own_share": 0, "flip_share": 0, "reconstruction_share": 1}
    model = built(tiny | plain | {"method": "stargan"})
    images, source = (part.astype(np.float32) for part in arrays(banded(4)))
    target = np.roll(source, 1, axis=0)
    undone = model.generate(model.generate(images, source, target), target, source)
    term = model.game.play(Round(2 * images - 1, source, training=False))["reconstruction"]
    assert float(term) == pytest.approx(2 * np.abs(undone - images).mean(), rel=1e-4)
    assert model.game.stakes()["generator"]["reconstruction"] == 10


def test_the_papers_step_moves_the_critic_more_often_and_each_rate_falls_once(tiny):
    paper = {"conditioning": "target", "simultaneous": False, "warm_up_share": 0}
    model = built(
        tiny | paper | {"skips": "none", "critic_steps": 2, "steps": 3, "fine_tune_share": 1 / 3}
    )
    rates = []
    for batch in LabelledFaces(model.config, banded(40)).batches(0).take(3):
        assert batch["images"].shape == (8, 3, 32, 32, 3)
        rates.append([float(optimizer.learning_rate) for optimizer in model.all_optimizers()])
        model.update(batch)
    assert [int(optimizer.iterations) for optimizer in model.all_optimizers()] == [3, 6]
    np.testing.assert_allclose(rates, [[3e-3, 3e-3], [3e-3, 3e-3], [3e-4, 3e-4]], rtol=1e-5)


def test_the_default_weights_are_the_published_ones(tiny):
    keys = ["reconstruction_weight", "classification_weight", "critic_classification_weight"]
    model = built(tiny | {key: getattr(EditorConfig, key) for key in keys})
    assert model.game.stakes() == {
        "generator": {"adversarial": 1, "classification": 10, "reconstruction": 100},
        "critic": {"wasserstein": -1, "gradient_penalty": 10, "critic_classification": 1},
    }


@pytest.mark.parametrize(("skips", "reaching"), [("attention", 5), ("plain", 5), ("none", 1)])
def test_skips_decide_which_of_the_encoders_maps_reach_the_picture(tiny, skips, reaching):
    model = built(tiny | {"skips": skips})
    images, levels = (part.astype(np.float32) for part in arrays(banded(2)))
    features = model.encode(images)
    with tf.GradientTape() as tape:
        tape.watch(features)
        decoded = model.decode(features, levels, levels)
    assert sum(slope is not None for slope in tape.gradient(decoded.images, features)) == reaching
    assert [maps.shape[1] for maps in decoded.attention] == [2, 4, 8, 16] * (skips == "attention")


def test_fit_leaves_the_judge_alone_and_the_model_reloads(tiny, tmp_path):
    model = built(tiny | {"skips": "plain", "decoder_norm": "batch"})
    images, labels = arrays(banded(16))
    judge, before = model.judge.get_weights(), model(images)["reconstruction"]
    model.fit(tf.data.Dataset.from_tensor_slices((images, labels)).batch(8), epochs=15, verbose=0)
    after = model(images)["reconstruction"]
    assert np.abs(after - images).mean() < 0.7 * np.abs(before - images).mean()
    np.testing.assert_equal(model.judge.get_weights(), judge)

    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    assert reloaded.config.label_names == NAMES
    assert [int(optimizer.iterations) for optimizer in reloaded.all_optimizers()] == [30, 30]
    np.testing.assert_allclose(reloaded(images[:1])["reconstruction"], after[:1], atol=1e-5)
    with pytest.raises(UsageError, match=r"faces of shape \(32, 32, 3\)"):
        model(images[:, :16])


def test_faces_with_a_rare_value_are_repeated(tiny):
    labels = np.zeros((20, 3), np.int8)
    labels[:10, 0], labels[3, 1], labels[:, 2] = 1, 1, -1
    config = EditorConfig(**tiny | {"rare_share": 0.2})
    shown = LabelledFaces(config, Faces(banded(20).images, labels)).faces
    assert len(shown) == 23 and shown.labels[:, 1].sum() == 4
