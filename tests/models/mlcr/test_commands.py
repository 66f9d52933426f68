"""One training on a user's two folders, taken through every command."""

import shutil

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from support.faces import arrays, banded, write_faces
from support.runs import assert_same_weights

from tf_caps import tasks, training
from tf_caps.serving import export
from tf_caps.training import results

NEW = banded(12, seed=1)
IMAGES, LABELS = arrays(NEW)


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlcr")
    settings = tiny | {"label_names": (), "labelled": None, "steps": 80, "gcn_share": 0.02}
    settings["data"] = write_faces(folder / "faces", banded(50))
    settings["unlabelled"] = write_faces(folder / "more", banded(30, seed=2))
    return training.train("mlcr", settings, run_dir=folder / "run", checkpoint_every=0)


def test_it_learns_and_reports(run):
    assert run.metrics["f1"] > 0.95
    page = (run.path / "report.html").read_text()
    assert f"always present: {run.metrics['always_present_f1']:.3f}" in page
    assert "<b>" not in page
    assert {path.stem for path in run.path.glob("figures/*")} > {"f1", "dependency", "agreement"}


def test_resuming_at_the_change_of_phase_ends_on_the_same_weights(run, tmp_path, monkeypatch):
    copy = shutil.copytree(run.path, tmp_path / "run")
    *_, _, second_last, last = sorted(copy.glob("checkpoints/step-*.npz"))
    for path in (second_last, last, copy / "model.keras", copy / "report.html"):
        path.unlink()
    monkeypatch.setattr(results, "write_report", lambda *_: None)
    training.train(run_dir=copy, resume=True)
    assert_same_weights(copy, run.path)


def test_evaluate_predict_and_the_exports_label_new_faces(run, tmp_path):
    write_faces(tmp_path / "new" / "test", NEW)
    assert tasks.evaluate(run.path, tmp_path / "new")["accuracy"] == 1
    tasks.predict(run.path, [tmp_path / "new"], tmp_path / "out.csv", settings={"aligned": True})
    table = pd.read_csv(tmp_path / "out.csv", index_col="file").drop(columns="present")
    folder = export(run.path, tmp_path / "served", tflite=True)
    loaded = tf.saved_model.load(folder)
    lite = tf.lite.Interpreter(str(folder / "encoder.tflite")).get_signature_runner()
    wide = np.pad(IMAGES, [(0, 0), (0, 0), (5, 5), (0, 0)])
    for found in (loaded.signatures["serving_default"](images=wide), lite(images=IMAGES)):
        np.testing.assert_allclose(found["probabilities"], table, atol=1e-4)
        np.testing.assert_array_equal(found["present"], LABELS)
