from dataclasses import replace

import numpy as np
import pytest
from support.backbones import write_dinov2
from support.faces import NAMES, arrays, banded, write_faces

import tf_caps
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.fit_data import FitData
from tf_caps.models.mlcr import model as labeller
from tf_caps.models.mlcr.family import Source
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


def test_views_on_a_frozen_backbone_learn_and_answer_by_their_thresholds(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_CAPS_CACHE", str(tmp_path))
    family, train, test = get_family("mlcr"), banded(100, side=28), banded(20, seed=1, side=28)
    settings = {"label_names": NAMES, "image_size": 28, "labelled": 40, "steps": 40}
    settings |= {"batch_size": 16, "pretrained": write_dinov2(tmp_path)}
    model = family.build_model(replace(family.presets["pretrained"], **settings))
    model.compile()

    model.before_fit(FitData(*arrays(test)))
    seen = model.views[0](model.inputs_of(test.images).read(range(20)))[:, :-1]
    np.testing.assert_allclose(np.mean(seen, 0), 0, atol=1e-3)  # `fit` adapts the views too

    data = Source("bands", NAMES, train, test, test)
    steps = take_steps(model, family.curriculum(model, data), Devices("single"), 0, StopRequest())
    assert [terms for _, terms in steps][-1]["pseudo_label"] > 0
    family.finish(model, data)
    metrics = family.evaluate(model, data, "test")
    assert metrics["average_precision"] > 0.95 and metrics["f1"] > 0.75
    thresholds = [metrics[f"threshold_{name}"] for name in NAMES]
    assert len(set(thresholds)) > 1
    found = model(arrays(test)[0])
    np.testing.assert_array_equal(found["present"], found["probabilities"] > thresholds)


def test_a_failed_download_stops_the_cpu_preset_and_leaves_no_run(tmp_path, monkeypatch):
    def offline(name):
        raise UsageError(f"{name} could not be fetched.")

    monkeypatch.setattr(labeller, "read_weights", offline)
    settings = {"data": write_faces(tmp_path / "faces", banded(20)), "depth": 10, "width": 2}
    with pytest.raises(UsageError, match="could not be fetched"):
        tf_caps.train("mlcr", settings, preset="cpu", run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()
