import numpy as np
import pandas as pd
import tensorflow as tf
from support.backbones import write_dinov2
from support.faces import NAMES, arrays, banded, write_faces

import tf_caps
from tf_caps.models.mlcr.pseudo_labels import by_share, decision_thresholds, thresholds_by_share
from tf_caps.tasks import predict


def test_each_label_keeps_its_share_however_low_its_probabilities():
    chances = np.outer(np.arange(10), [0.001, 0.1])
    labels = np.int8([[1, 1], [0, 0], [0, -1], [0, -1], [0, -1]])
    assert by_share(chances, labels).sum(0).tolist() == [2, 5]
    assert (chances > thresholds_by_share(chances, labels, surplus=1)).sum(0).tolist() == [4, 7]
    assert decision_thresholds(chances, labels).tolist() == [0.5, 0.5]  # ten faces are too few


def test_views_on_a_frozen_backbone_learn_and_every_output_uses_their_thresholds(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("TF_CAPS_CACHE", str(tmp_path))
    settings = {
        "data": write_faces(tmp_path / "faces", banded(150)),
        "pretrained": write_dinov2(tmp_path),
    }
    settings |= {"image_size": 28, "labelled": 40, "steps": 40, "batch_size": 16}
    run = tf_caps.train("mlcr", settings, preset="pretrained", run_dir=tmp_path / "run")
    assert run.metrics["average_precision"] > 0.95 and run.metrics["f1"] > 0.75
    assert pd.read_csv(run.path / "history.csv")["pseudo_label"].iloc[-1] > 0

    model, thresholds = run.load_model(), [run.metrics[f"threshold_{name}"] for name in NAMES]
    assert len(set(thresholds)) > 1
    predict(run, [tmp_path / "faces"], tmp_path / "a.csv", settings={"aligned": True})
    table = pd.read_csv(tmp_path / "a.csv", keep_default_na=False)
    assert table["present"].str.contains("Bangs").equals(table["Bangs"] > thresholds[1])
    images = tf.image.resize(arrays(banded(20, seed=1))[0], (28, 28))
    served = run.record.family.serving(model).predict(images)
    np.testing.assert_array_equal(served["present"], served["probabilities"] > thresholds)
