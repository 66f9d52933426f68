from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from support.backbones import write_dinov2
from support.faces import NAMES, arrays, banded, write_faces

import tf_caps
from tf_caps.backbones import frozen
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.mlcr.consensus import Consensus
from tf_caps.models.mlcr.family import Source
from tf_caps.models.mlcr.mixed_views import FeatureView
from tf_caps.models.mlcr.presets import PRESETS
from tf_caps.models.mlcr.pseudo_labels import by_share, decision_thresholds, thresholds_by_share
from tf_caps.training.devices import Devices
from tf_caps.training.interrupts import StopRequest
from tf_caps.training.loop import take_steps


def test_each_label_keeps_its_share_however_low_its_probabilities():
    chances = np.outer(np.arange(10), [0.001, 0.1])
    labels = np.int8([[1, 1], [0, 0], [0, -1], [0, -1], [0, -1]])
    assert by_share(chances, labels).sum(0).tolist() == [2, 5]
    assert (chances > thresholds_by_share(chances, labels, surplus=1)).sum(0).tolist() == [4, 7]
    assert decision_thresholds(chances, labels).tolist() == [0.5, 0.5]  # ten faces are too few


def test_the_frozen_view_starts_as_a_ridge_regression():
    random, config = np.random.default_rng(0), replace(PRESETS["pretrained"], label_names=NAMES[:2])
    features = np.float32(random.normal(size=(300, 4, 10)))
    labels = np.int8([features[:, 0, 0] > 0.5, random.random(300) < 0.3]).T
    view = FeatureView(config, (4, 10))
    view.start(features, labels)
    logits = view(features).numpy() @ view.classifiers.numpy().T
    scaled = StandardScaler().fit_transform(features.reshape(300, -1))
    expected = Ridge(1.2 * 40).fit(scaled, labels).predict(scaled)
    assert np.diag(np.corrcoef(logits.T, expected.T), 2).min() > 0.9999
    assert view.skill[0] > 0.4 and view.skill[1] == 0
    assert view.drift(features, logits) < 1e-5 < view.drift(features, logits + 0.1)


def test_views_that_both_deny_a_rare_label_are_still_taught_its_share():
    consensus, scores = Consensus(2, 1), np.random.default_rng(0).normal(size=(1024, 1, 1))
    logits = np.float32(scores * [[1], [3]] - 20)
    consensus.begin(np.int8(np.arange(100) < 3)[:, None])
    consensus.remember(logits)
    taught = np.flatnonzero(consensus.targets(logits) > 0.5)
    assert 20 < len(taught) < 40 and set(taught) == set(np.argsort(scores.ravel())[-len(taught) :])


def test_a_clear_gap_outweighs_a_share_that_is_a_little_off():
    consensus, is_present = Consensus(2, 1), np.arange(1024) < 400
    logits = np.float32(np.where(is_present, 5, -5)[:, None, None] * [[1], [1]])
    consensus.begin(np.int8(np.arange(100) < 45)[:, None])
    consensus.remember(logits)
    np.testing.assert_allclose(consensus.targets(logits)[:, 0], is_present, atol=0.05)


def test_mixed_views_learn_and_answer_by_their_thresholds(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_CAPS_CACHE", str(tmp_path))
    family, train, test = get_family("mlcr"), banded(100, side=28), banded(20, seed=1, side=28)
    settings = {"label_names": NAMES, "image_size": 28, "labelled": 40, "steps": 100}
    settings |= {"backbone_weights": write_dinov2(tmp_path), "pretrained": None, "crop_margin": 2}
    settings |= {"depth": 10, "width": 4, "unlabelled_ratio": 3, "learning_rate": 5e-3}
    model = family.build_model(replace(family.presets["pretrained"], **settings))
    model.compile()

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
    def offline(name):
        raise UsageError(f"{name} could not be fetched.")

    monkeypatch.setattr(frozen, "read_weights", offline)
    settings = {"data": write_faces(tmp_path / "faces", banded(20)), "depth": 10, "width": 2}
    with pytest.raises(UsageError, match="could not be fetched"):
        tf_caps.train("mlcr", settings, preset="cpu", run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()
