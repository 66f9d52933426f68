import keras
import numpy as np
import pytest
import tensorflow as tf
from support.faces import NAMES, arrays, banded

from tf_caps.data import FaceData, Faces
from tf_caps.models.mlcr import FaceLabeller, MlcrConfig
from tf_caps.models.mlcr.curriculum import FewLabels
from tf_caps.models.mlcr.evaluation import scores
from tf_caps.models.mlcr.pseudo_labels import confident_labels, reliable_labels
from tf_caps.models.mlcr.supervision import divide
from tf_caps.training.devices import Devices
from tf_caps.training.interrupts import StopRequest
from tf_caps.training.loop import take_steps

FACES = banded(100)
DATA = FaceData("bands", NAMES, FACES, FACES, FACES)
IMAGES, LABELS = arrays(banded(40, seed=1))


def built(settings):
    keras.utils.set_random_seed(0)
    model = FaceLabeller(MlcrConfig(**settings))
    model.compile()
    return model


# MLCR itself learns in test_commands.py.
@pytest.mark.parametrize(
    "method", ["supervised", "two_view", "mean_teacher", "co_training", "mlct"]
)
def test_each_baseline_learns(tiny, method):
    model = built(tiny | {"method": method, "rounds": 1})
    curriculum = FewLabels(model, *divide(model.config, DATA, False))
    *_, (_, terms) = take_steps(model, curriculum, Devices("single"), 0, StopRequest())
    assert min(terms.values()) > 0
    assert ((model(IMAGES)["probabilities"] > 0.5).numpy() == LABELS).mean() > 0.85


def test_hidden_and_unknown_labels_leave_only_their_images(tiny):
    labels = np.where(np.arange(100)[:, None] < 40, FACES.labels, -1)
    data = FaceData("bands", NAMES, Faces(FACES.images, labels), FACES, FACES)
    shown, pool = divide(MlcrConfig(**tiny), data, False)
    assert len(shown) == 30 and (shown.labels >= 0).all()
    assert sorted([*shown.images.names, *pool.parts[0].names]) == sorted(FACES.images.names)
    same, unused = divide(MlcrConfig(**tiny | {"method": "supervised"}), data, False)
    assert same.images.names == shown.images.names and not len(unused)


def test_the_loss_has_the_papers_weights_and_either_scale(tiny):
    settings = {key: tiny[key] for key in ("label_names", "depth", "width", "image_size")}
    batch = {"images": IMAGES, "labels": LABELS}
    model = built(settings)
    terms = {name: float(value) for name, value in model.loss_terms(batch, False).items()}
    chances = model(IMAGES)["view_probabilities"].numpy()
    expected = -np.log(np.where(LABELS[:, None], chances, 1 - chances)).sum(-1).mean()
    assert terms["supervised"] == pytest.approx(expected, rel=1e-4)
    further = 400 * terms["multi_view"] + 100 * terms["coregularization"]
    assert terms["loss"] == pytest.approx(expected + further, rel=1e-4)
    printed = built(settings | {"label_reduction": "mean"}).loss_terms(batch, False)
    assert printed["supervised"].numpy() == pytest.approx(expected / 3, rel=1e-4)


def test_it_fits_in_both_phases_and_reloads(tiny, tmp_path):
    model = built(tiny | {"gcn_residual": False})
    pairs = tf.data.Dataset.from_tensor_slices((IMAGES, LABELS)).batch(8)
    first = model.fit(pairs, epochs=4, verbose=0).history
    model.start_gcn(LABELS)
    second = model.fit(pairs, epochs=4, verbose=0).history
    assert first["loss"][-1] < first["loss"][0] and second["loss"][-1] < second["loss"][0]
    assert first["multi_view"][-1] > 0 == second["multi_view"][0]
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(
        reloaded(IMAGES[:1])["probabilities"], model(IMAGES)["probabilities"][:1], atol=1e-5
    )


def test_views_pass_on_only_what_they_are_sure_of():
    chances = np.array([[0.99, 0.01], [0.96, 0.3], [0.6, 0.45]])
    np.testing.assert_array_equal(confident_labels(chances, 0.95), [[1, 0], [1, -1], [-1, -1]])
    on_labelled, labels = np.array([[0.55, 0.46], [0.1, 0.9]]), np.int8([[1, 0], [0, 1]])
    passed = reliable_labels(chances, on_labelled, labels, blend=0, share=2 / 3)
    np.testing.assert_array_equal(passed, [[1, 0], [1, 0], [-1, -1]])


def test_scores_skip_unknown_labels():
    labels = np.int8([[1, 1], [1, 0], [0, -1], [0, -1]])
    chances = np.array([[0.9, 0.9], [0.1, 0.2], [0.2, 0.9], [0.3, 0.9]])
    found = {"probabilities": chances, "view_probabilities": chances[:, None]}
    expected = {"f1_a": 2 / 3, "f1_b": 1, "f1": 5 / 6, "accuracy": 7 / 8}
    expected |= {"always_present_f1": 2 / 3, "always_absent_f1": 0, "always_absent_accuracy": 0.5}
    metrics = scores(found, labels, ["a", "b"], 0.5)
    assert {key: metrics[key] for key in expected} == pytest.approx(expected)
