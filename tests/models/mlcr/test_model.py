import keras
import numpy as np
import pytest
import tensorflow as tf
from support.faces import NAMES, arrays, banded

from tf_caps.data import FaceData, Faces
from tf_caps.errors import UsageError
from tf_caps.layers.labels.label_graph import dependency_matrix
from tf_caps.models.mlcr import FaceLabeller, MlcrConfig
from tf_caps.models.mlcr.curriculum import FewLabels
from tf_caps.models.mlcr.evaluation import scores
from tf_caps.models.mlcr.pseudo_labels import confident_labels, reliable_labels
from tf_caps.models.mlcr.supervision import divide
from tf_caps.training.devices import Devices
from tf_caps.training.interrupts import StopRequest
from tf_caps.training.loop import take_steps
from tf_caps.training.request import Request

FACES = banded(100)
DATA = FaceData("bands", NAMES, FACES, FACES, FACES)
IMAGES, LABELS = arrays(banded(40, seed=1))


def built(config):
    keras.utils.set_random_seed(0)
    model = FaceLabeller(config)
    model.compile()
    return model


def learn(config):
    """The trained model, its curriculum, and each view's classifiers after each step."""
    model = built(config)
    curriculum = FewLabels(model, *divide(model.config, DATA, False))
    steps = take_steps(model, curriculum, Devices("single"), 0, StopRequest())
    states = [(terms, [view.classifiers.numpy() for view in model.views]) for _, terms in steps]
    terms, path = zip(*states, strict=True)
    assert min(terms[-1].values()) > 0
    assert ((model(IMAGES)["probabilities"] > 0.5).numpy() == LABELS).mean() > 0.85
    return model, curriculum, np.array(path)


def without_labels(model, **batch):
    """The loss when no label is known, and how hard it pulls on each view's classifiers."""
    batch |= {"images": IMAGES[:4], "labels": np.full((4, 3), -1), "unlabelled": IMAGES[4:8, None]}
    classifiers = [view.classifiers.value for view in model.views]
    with tf.GradientTape() as tape:
        tape.watch(classifiers)
        loss = model.loss_terms(batch, training=False)["loss"]
    pulls = tape.gradient(loss, classifiers, unconnected_gradients="zero")
    return float(loss), [bool(np.any(pull)) for pull in pulls]


# Two views learn in test_commands.py.
def test_supervised_learns_from_labels_alone(tiny):
    model, *_ = learn(tiny("supervised"))
    assert without_labels(model) == (0, [False])


def test_two_views_differ_are_averaged_and_learn_nothing_without_labels(tiny):
    model = built(tiny("two_view"))
    assert without_labels(model) == (0, [False, False])
    outputs = model(IMAGES)
    assert not np.allclose(*outputs["view_probabilities"].numpy().swapaxes(0, 1), atol=0.001)
    np.testing.assert_allclose(
        outputs["probabilities"], np.mean(outputs["view_probabilities"], 1), 1e-5
    )


def test_a_mean_teacher_trails_its_student_and_pulls_it_on_unlabelled_faces(tiny):
    model, _, path = learn(tiny("mean_teacher"))
    expected = 0
    for step, (student, _) in enumerate(path):
        expected += (student - expected) * max(1 / (step + 1), 0.1)
    np.testing.assert_allclose(path[-1, 1], expected, atol=1e-4)

    model.views[0].classifiers.assign(0.5 * model.views[0].classifiers)
    student, teacher = model(IMAGES[:8])["view_probabilities"].numpy().swapaxes(0, 1)
    distance = model.config.consistency_weight * np.mean((student - teacher) ** 2)
    assert without_labels(model) == (pytest.approx(distance, rel=1e-3), [True, False])


@pytest.mark.parametrize("method", ["co_training", "mlct"])
@pytest.mark.slow
def test_views_pass_on_true_labels_and_each_learns_the_others(tiny, method):
    model, curriculum, _ = learn(tiny(method, steps=200))
    passed = curriculum.state["pseudo_labels"].numpy()
    rows = list(map(FACES.images.names.index, curriculum.pool.parts[0].names))
    assert (passed >= 0).mean() > 0.1
    assert (passed == FACES.labels[rows, None])[passed >= 0].mean() > 0.9

    for_first = np.stack([1 - LABELS[4:8], np.full((4, 3), -1)], 1)[:, None]
    assert without_labels(model, pseudo_labels=for_first)[1] == [True, False]

    # A view that is always wrong misleads the other, and not itself.
    model.views[0].classifiers.assign(-model.views[0].classifiers)
    curriculum.at_milestone(min(curriculum.exchange_at))
    passed = curriculum.state["pseudo_labels"].numpy()
    first, second = np.mean(passed == FACES.labels[rows, None], (0, 2), where=passed >= 0)
    assert first > 0.7 and second < 0.3


def test_hidden_and_unknown_labels_leave_only_their_images(tiny):
    labels = np.where(np.arange(100)[:, None] < 40, FACES.labels, -1)
    data = FaceData("bands", NAMES, Faces(FACES.images, labels), FACES, FACES)
    shown, pool = divide(tiny(), data, False)
    assert len(shown) == 30 and (shown.labels >= 0).all()
    assert sorted([*shown.images.names, *pool.parts[0].names]) == sorted(FACES.images.names)
    same, unused = divide(tiny("supervised"), data, False)
    assert same.images.names == shown.images.names and not len(unused)


def test_the_loss_has_the_papers_weights_and_either_scale():
    settings = {"label_names": NAMES, "depth": 10, "width": 4, "image_size": 32, "gcn_share": 0}
    batch = {"images": IMAGES, "labels": LABELS}
    model = built(MlcrConfig(**settings))
    terms = {name: float(value) for name, value in model.loss_terms(batch, False).items()}
    chances = model(IMAGES)["view_probabilities"].numpy()
    expected = -np.log(np.where(LABELS[:, None], chances, 1 - chances)).sum(-1).mean()
    assert terms["supervised"] == pytest.approx(expected, rel=1e-4)
    further = 400 * terms["multi_view"] + 100 * terms["coregularization"]
    assert terms["loss"] == pytest.approx(expected + further, rel=1e-4)
    model.config = MlcrConfig(**settings, label_reduction="mean")
    printed = model.loss_terms(batch, False)
    assert printed["supervised"].numpy() == pytest.approx(expected / 3, rel=1e-4)


def test_fit_goes_through_both_phases_and_chooses_the_thresholds(tiny):
    model = built(
        tiny(keep_shares=False, gcn_residual=False, gcn_share=0.5, gcn_learning_rate=0.01)
    )
    history = model.fit(*arrays(FACES), batch_size=10, epochs=10, verbose=0).history
    assert [weight > 0 for weight in history["multi_view"]] == [True] * 5 + [False] * 5
    np.testing.assert_allclose(model.dependency, dependency_matrix(FACES.labels))
    assert (model.thresholds != 0.5).all()
    assert (model(IMAGES)["present"].numpy() == LABELS).mean() > 0.85


def test_co_training_never_turns_into_two_view_unnoticed(tiny):
    model = built(tiny("co_training", labelled=None))
    with pytest.raises(UsageError, match="no unlabelled faces"):
        FewLabels(model, *divide(model.config, DATA, False)).at_milestone(0)
    with pytest.raises(UsageError, match="`fit` cannot"):
        model.fit(IMAGES, LABELS)


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("quick", {"confidence": 0.9}, "setting of method=co_training"),
        ("quick", {"method": "supervised", "gcn_share": 0.1}, "setting of method=mlcr"),
        ("pretrained", {"class_aware": True}, "class_aware"),
        ("quick", {"backbone_weights": "x"}, "setting of backbone=dinov2-small"),
    ],
)
def test_a_setting_that_the_labeller_would_not_use_is_refused(preset, settings, message):
    with pytest.raises(UsageError, match=message):
        Request("mlcr", None, settings, {"preset": preset}).new_record()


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
