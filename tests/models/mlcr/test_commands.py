"""One training on a user's two folders, taken through every command."""

import numpy as np
import pandas as pd
import pytest
from support.faces import arrays, banded, write_faces

from tf_caps import tasks, training

NEW = banded(12, seed=1)
IMAGES, LABELS = arrays(NEW)


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlcr")
    settings = dict(vars(tiny(label_names=(), labelled=None, steps=80, gcn_share=0.02)))
    settings["data"] = write_faces(folder / "faces", banded(50))
    settings["unlabelled"] = write_faces(folder / "more", banded(30, seed=2))
    return training.train("mlcr", settings, run_dir=folder / "run")


def test_it_learns_and_reports(run):
    assert run.metrics["f1"] > 0.95
    page = (run.path / "report.html").read_text()
    assert f"always present: {run.metrics['always_present_f1']:.3f}" in page
    assert "<b>" not in page
    assert {path.stem for path in run.path.glob("figures/*")} > {"f1", "dependency", "agreement"}


def test_evaluate_predict_and_python_label_new_faces(run, tmp_path):
    write_faces(tmp_path / "new" / "test", NEW)
    assert tasks.evaluate(run.path, tmp_path / "new")["accuracy"] == 1
    tasks.predict(run.path, [tmp_path / "new"], tmp_path / "out.csv", settings={"aligned": True})
    table = pd.read_csv(tmp_path / "out.csv", index_col="file", keep_default_na=False)
    found = run.load_model()(IMAGES)
    np.testing.assert_allclose(found["probabilities"], table.drop(columns="present"), atol=1e-4)
    np.testing.assert_array_equal(found["present"], LABELS)
    np.testing.assert_array_equal(table["present"].str.contains("Bangs"), LABELS[:, 1])
