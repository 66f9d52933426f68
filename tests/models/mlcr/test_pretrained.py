from dataclasses import replace

import keras
import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import f1_score
from support.backbones import write_dinov2
from support.faces import NAMES, arrays, banded, write_faces

import tf_caps
from tf_caps.backbones import frozen
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.mlcr.consensus import Consensus
from tf_caps.models.mlcr.family import Source
from tf_caps.models.mlcr.mixed_views import FeatureView, drift
from tf_caps.models.mlcr.presets import PRESETS
from tf_caps.models.mlcr.pseudo_labels import by_share, decision_thresholds, thresholds_by_share
from tf_caps.models.mlcr.regression import corrected_shares, regress
from tf_caps.training.devices import Devices
from tf_caps.training.interrupts import StopRequest
from tf_caps.training.loop import take_steps


def test_each_label_keeps_its_share_however_low_its_probabilities():
    chances = np.outer(np.arange(10), [0.001, 0.1])
    labels = np.int8([[1, 1], [0, 0], [0, -1], [0, -1], [0, -1]])
    shares = np.array([0.2, 0.5])
    assert by_share(chances, labels).sum(0).tolist() == [2, 5]
    assert (chances > thresholds_by_share(chances, shares, surplus=1)).sum(0).tolist() == [4, 7]
    assert decision_thresholds(chances, shares).tolist() == [0.5, 0.5]  # ten faces are too few


def test_with_one_part_the_regression_is_a_ridge_on_the_known_labels():
    random = np.random.default_rng(0)
    features, wanted = np.float32(random.normal(size=(60, 1, 30)) / 5), random.normal(size=(60, 2))
    is_known = random.random((60, 2)) < 0.7
    for slopes, own, rows in zip(
        regress(features, wanted, is_known).T, wanted.T, is_known.T, strict=True
    ):
        expected = Ridge(2.4, fit_intercept=False).fit(features[rows, 0], own[rows]).coef_
        np.testing.assert_allclose(slopes, expected, atol=0.02)


def test_the_frozen_view_finds_the_part_that_tells_and_knows_what_it_cannot_tell():
    random, config = np.random.default_rng(0), replace(PRESETS["pretrained"], label_names=NAMES[:2])
    features = np.float32(random.normal(size=(1200, 20, 10)))
    truth = features[:, 3].sum(1)
    labels = np.int8([truth > 1, random.random(1200) < 0.3]).T[:200]
    view = FeatureView(config, (20, 10))
    view.start(features[:200], labels)
    logits = view(features).numpy() @ view.classifiers.numpy().T
    flat = features.reshape(1200, -1)
    plain = RidgeCV(np.logspace(0, 4)).fit(flat[:200], labels[:, 0]).predict(flat)
    ours, theirs = np.corrcoef([truth[200:], logits[200:, 0], plain[200:]])[0, 1:]
    assert ours > 0.9 and theirs < 0.7
    assert view.skill[0] > 0.4 and view.skill[1] == 0
    start = view.regressed(features)
    assert drift(logits, start) < 1e-5 < drift(logits + 0.1, start)


def test_unlabelled_faces_correct_a_share_as_far_as_the_answers_are_good():
    random = np.random.default_rng(0)
    truth = random.random((3000, 200)) < 0.2  # each column is one draw of 100 labelled faces
    labels = np.where(np.arange(3000)[:, None] < 100, truth, -1)

    def error(noise):
        found = corrected_shares(truth + random.normal(0, noise, truth.shape), labels)
        return np.std(found - truth.mean(0))

    by_labels_alone = np.sqrt(0.2 * 0.8 / 100)
    assert error(0.2) < 0.5 * by_labels_alone
    assert error(100) == pytest.approx(by_labels_alone, rel=0.15)
    np.testing.assert_allclose(
        corrected_shares(truth[:100] * 1.0, labels[:100]), labels[:100].mean(0)
    )


@pytest.mark.parametrize("seen", [256, 1024])
def test_views_that_both_deny_a_rare_label_are_still_taught_its_share(seen):
    consensus, scores = Consensus(2, 1), np.random.default_rng(0).normal(size=(seen, 1, 1))
    logits = np.float32(scores * [[1], [3]] - 20)
    consensus.begin(np.int8(np.arange(100) < 3)[:, None])
    consensus.remember(logits)
    taught = np.flatnonzero(consensus.targets(logits) > 0.5)
    assert 0.015 < len(taught) / seen < 0.045  # the range that three in a hundred leave
    assert set(taught) == set(np.argsort(scores.ravel())[-len(taught) :])


def test_a_clear_gap_outweighs_a_share_that_is_a_little_off():
    consensus, is_present = Consensus(2, 1), np.arange(1024) < 400
    logits = np.float32(np.where(is_present, 5, -5)[:, None, None] * [[1], [1]])
    consensus.begin(np.int8(np.arange(100) < 45)[:, None])
    consensus.remember(logits)
    np.testing.assert_allclose(consensus.targets(logits)[:, 0], is_present, atol=0.05)


def mixed(folder, **settings):
    settings |= {"label_names": NAMES, "image_size": 28, "steps": 100, "crop_margin": 2}
    settings |= {"backbone_weights": write_dinov2(folder), "pretrained": None, "distortion": 0}
    settings |= {"depth": 10, "width": 4, "unlabelled_ratio": 3, "learning_rate": 5e-3}
    keras.utils.set_random_seed(0)
    model = get_family("mlcr").build_model(replace(PRESETS["pretrained"], **settings))
    model.compile()
    return model


def test_fit_teaches_the_resnet_a_rare_label_at_ten_times_the_usual_weight(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_CAPS_CACHE", str(tmp_path))
    images, labels = arrays(banded(500, side=28))
    rows = np.flatnonzero((labels[:, 2] == 0) | (np.arange(500) % 16 == 0))
    images, labels = images[rows], np.where(rows[:, None] < 170, labels[rows], -1)
    assert 3 <= np.sum(labels[:, 2] == 1) < 0.08 * np.sum(labels[:, 2] >= 0)
    model = mixed(tmp_path, coregularization_weight=40.0)
    model.fit(images, labels, batch_size=8, epochs=3, verbose=0)
    images, labels = arrays(banded(20, seed=1, side=28))
    found = model(images)
    for answers in (found["present"][:, 2], found["view_probabilities"][:, 1, 2] > 0.5):
        assert f1_score(labels[:, 2], answers) > 0.7


@pytest.mark.parametrize(("labelled", "batch"), [(40, (4, 7)), (None, (32, 0))])
def test_with_no_unlabelled_faces_the_labelled_ones_fill_a_step(labelled, batch):
    family, data = get_family("mlcr"), Source("bands", NAMES, *[banded(50)] * 3)
    config = family.resolve(replace(PRESETS["pretrained"], labelled=labelled), data)
    assert (config.batch_size, config.unlabelled_ratio) == batch
    assert family.resolve(config, data) == config


def test_mixed_views_learn_and_answer_by_their_thresholds(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_CAPS_CACHE", str(tmp_path))
    family, train, test = get_family("mlcr"), banded(100, side=28), banded(20, seed=1, side=28)
    model = mixed(tmp_path, labelled=40)
    data = Source("bands", NAMES, train, test, test)
    steps = take_steps(model, family.curriculum(model, data), Devices("single"), 0, StopRequest())
    assert [terms for _, terms in steps][-1]["drift"] > 0
    family.finish(model, data)
    metrics = family.evaluate(model, data, "test")
    assert metrics["average_precision"] > 0.95 and min(metrics["f1"], metrics["view_2_f1"]) > 0.75
    thresholds = [metrics[f"threshold_{name}"] for name in NAMES]
    assert len(set(thresholds)) > 1
    found = model(arrays(test)[0])
    np.testing.assert_array_equal(found["present"], found["probabilities"] > thresholds)


def test_a_failed_download_stops_the_cpu_preset_and_leaves_no_run(tmp_path, monkeypatch):
    def offline(name, key):
        raise UsageError(f"{name} could not be fetched.")

    monkeypatch.setattr(frozen, "read_weights", offline)
    settings = {"data": write_faces(tmp_path / "faces", banded(20)), "depth": 10, "width": 2}
    with pytest.raises(UsageError, match="could not be fetched"):
        tf_caps.train("mlcr", settings, preset="cpu", run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()
