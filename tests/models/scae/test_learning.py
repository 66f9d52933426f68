"""Both stages learn, on shapes that are simple enough to take seconds."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from sklearn.metrics import adjusted_rand_score
from support.runs import TINY_SCAE, last_checkpoint

from tf_caps.data import Split
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.family import PredictRequest
from tf_caps.models.scae import evaluation
from tf_caps.training import train, trainer


def shapes(count, size=(12, 12)):
    """A bar, a post or a ring, each a little off centre: images [n,H,W] and labels [n]."""
    random = np.random.default_rng(count)
    labels = np.arange(count) % 3
    y, x = (
        grid - (side - 1) / 2 + random.uniform(-1, 1, (count, 1, 1))
        for grid, side in zip(np.indices(size), size, strict=True)
    )
    distances = np.stack([np.maximum(abs(y), abs(x) - 3), np.maximum(abs(x), abs(y) - 3)])
    distances = np.concatenate([distances, [abs(np.hypot(x, y) - 3.5)]])
    return np.clip(1.5 - distances[labels, np.arange(count)], 0, 1).astype("float32"), labels


@pytest.fixture(scope="module")
def fitted(build):
    """The paper's objective, trained by Keras's `fit` alone."""
    # With half the steps and rate it can stall, and then rounding decides the outcome.
    settings = {"num_objects": 3, "steps": 800, "batch_size": 32, "code_width": 16}
    model = build("paper-objective", **settings, num_parts=4, learning_rate=4e-3, part_noise=0.0)
    model.compile()
    batches = Split.from_arrays(shapes(320)[0]).batches(32).cache().repeat(80)
    model.fit(batches, shuffle=False, verbose=0)
    return model


def test_the_papers_objective_finds_the_classes_and_fit_leaves_them_fitted(fitted):
    images, labels = shapes(60)
    noise = np.random.default_rng(0).random((1, 12, 12), "float32")
    found = fitted.explain(np.concatenate([images, noise]))
    assert not fitted.config.information_weight
    assert adjusted_rand_score(labels, found["cluster"][:60]) > 0.75
    assert found["log_likelihood"].argmin() == found["novelty"].argmax() == 60
    assert found["novelty"][60] > 1 > np.quantile(found["novelty"], 0.9)


def test_clusters_keep_their_numbers_when_they_are_fitted_again(fitted):
    images = shapes(320)[0]
    before = fitted.cluster(images)
    fitted.cluster_centers.assign(np.roll(fitted.cluster_centers, 1, 0))
    fitted.fit_clusters(Split.from_arrays(images))
    assert np.mean(fitted.cluster(images) == (before + 1) % 3) > 0.99


@pytest.mark.parametrize(
    ("change", "invert", "cause"),
    [
        (lambda images: 1 - images, False, "Add --invert"),
        (lambda images: images, True, "Drop --invert"),
    ],
)
def test_predict_names_the_cause_of_a_guess(fitted, tmp_path, caplog, change, invert, cause):
    np.savez(file := tmp_path / "in.npz", x=change(shapes(12)[0]))
    list(get_family("scae").predict(fitted, PredictRequest([str(file)], invert=invert)))
    assert "12 of 12 inputs, such as" in caplog.text
    assert cause in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"num_clusters": 1000}, "at most 300"), ({"num_groups": 200}, "at most 1,500 capsules")],
)
def test_too_many_clusters_are_refused_before_any_training(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        train("scae", settings | {"data": shapes(30)[0], "ground": "scene"}, run_dir=tmp_path / "a")
    assert not (tmp_path / "a").exists()


def test_confidence_falls_from_the_centre_of_a_cluster_to_its_border(build):
    model, image = build("quick"), shapes(1)[0][..., None]
    presence, step = model(image)["presence"], np.eye(6)[0]
    for own, other, expected in ((0, 1, 1), (-1, 3, 0.5), (-1, 1, 0)):
        model.cluster_centers.assign(presence + np.outer([own, other, 50], step))
        assert float(model(image)["confidence"][0]) == pytest.approx(expected, abs=1e-4)


def test_the_error_of_the_mixtures_mean_is_that_of_many_samples(build):
    model, images = build("quick"), shapes(2)[0][..., None]
    mixture = model.part_decoder.distribution(model.part_encoder(images))
    mean = mixture.sample(3000, seed=(0, 0)).numpy().mean(0)
    split = Split.from_arrays(images)
    scores = evaluation.reconstruction_scores(model, split, split)
    assert scores["mixture_mean_mse"] == pytest.approx(np.mean((mean - images) ** 2), rel=0.01)


def test_pcae_learns_by_fit():
    family, images = get_family("pcae"), shapes(320)[0][..., None]
    settings = {"image_shape": (12, 12, 1), "num_parts": 4, "template_size": 5, "steps": 300}
    keras.utils.set_random_seed(0)
    model = family.build_model(replace(family.presets["quick"], **settings))
    model.compile()
    model.fit(
        tf.data.Dataset.from_tensor_slices(images).batch(32).repeat(30), shuffle=False, verbose=0
    )
    held_out = Split.from_arrays(shapes(60)[0])
    scores = evaluation.reconstruction_scores(model, Split.from_arrays(images), held_out)
    assert scores["reconstruction_mse"] < scores["mean_image_mse"] / 2


@pytest.mark.slow
def test_labels_change_no_weight_and_colour_and_shape_need_no_setting(tmp_path, monkeypatch):
    grey, labels = shapes(40, (10, 14))
    images = grey[..., None] * np.float32([1, 0.5, 0.2])
    np.savez(tmp_path / "with.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    np.savez(tmp_path / "without.npz", x_train=images, x_test=images)
    settings = TINY_SCAE | {"steps": 4, "mine_at": (0.5,), "restart_at": (0.5,)}
    unlabelled = train(
        "scae", settings | {"data": tmp_path / "without.npz"}, run_dir=tmp_path / "a"
    )
    monkeypatch.setattr(trainer, "write_results", lambda *_: None)
    labelled = train("scae", settings | {"data": tmp_path / "with.npz"}, run_dir=tmp_path / "b")
    np.testing.assert_equal(last_checkpoint(labelled.path), last_checkpoint(unlabelled.path))
    assert unlabelled.load_model()(images[:1])["reconstruction"].shape == (1, 10, 14, 3)
    assert {"lin_match", "lin_pred", "nmi"}.isdisjoint(unlabelled.metrics)
    assert sum(unlabelled.metrics["cluster_sizes"]) == 40


def test_a_collapse_is_warned_of(build, caplog):
    model, images = build("quick", num_clusters=4), Split.from_arrays(shapes(12)[0])
    # The centres start equal, so every image falls to the first.
    assert evaluation.cluster_scores(model, images, images)["cluster_sizes"] == [12, 0, 0, 0]
    assert "collapsed" in caplog.text
    assert not evaluation.warnings_about({"cluster_sizes": [3] * 4, "effective_clusters": 4.0})
