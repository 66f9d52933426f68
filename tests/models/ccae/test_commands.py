"""One training on a user's own scenes, in pixels, taken through every command."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from tf_caps import tasks, training
from tf_caps.data.constellations import draw_constellations, load_points
from tf_caps.errors import UsageError
from tf_caps.models.ccae.evaluation import correct_points
from tf_caps.serving import export


def in_pixels(count, seed):
    scenes = draw_constellations(count, np.random.default_rng(seed))
    return replace(scenes, points=300 * scenes.points + np.float32([500, -2000]))


NEW = in_pixels(20, seed=1)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ccae")
    np.savez(folder / "unlabelled.npz", **in_pixels(1000, seed=0).inputs())
    settings = {"data": folder / "unlabelled.npz", "steps": 200, "restarts": 2}
    settings |= {"learning_rate": 0.03, "batch_size": 8}
    return training.train("ccae", settings, preset="cpu", run_dir=folder / "run")


def test_it_learns_the_shapes_from_a_file_without_labels(run, tmp_path):
    assert list(run.metrics) == ["point_score"]
    np.savez(tmp_path / "labelled.npz", **in_pixels(1000, seed=2)._asdict())
    scores = tasks.evaluate(run.path, tmp_path / "labelled.npz")
    assert scores["point_accuracy"] > 0.98

    page = tasks.visualize(run.path, tmp_path, data=tmp_path / "labelled.npz")
    assert f"{scores['point_accuracy']:.1%} of the points" in page.read_text()
    assert (tmp_path / "figures/scenes.png").is_file()


def test_predict_joins_files_of_different_widths_and_warns_of_other_units(run, tmp_path, caplog):
    np.savez(tmp_path / "new.npz", **NEW.inputs())
    np.savez(tmp_path / "small.npz", points=np.eye(3, 2)[None])
    inputs = [tmp_path / name for name in ("small.npz", "missing.npz", "new.npz")]
    with pytest.raises(UsageError, match=r"missing\.npz is not a file"):
        tasks.predict(run.path, inputs, tmp_path / "out.csv")
    with caplog.at_level(logging.WARNING):
        tasks.predict(run.path, inputs, tmp_path / "out.csv", skip_unreadable=True)
    assert "small.npz has points far outside" in caplog.text
    assert "new.npz has points far outside" not in caplog.text

    table = pd.read_csv(tmp_path / "out.csv")
    assert table["file"].iloc[-1] == f"{tmp_path / 'new.npz'}[19]"
    capsule = table.filter(like="capsule_").to_numpy()
    np.testing.assert_array_equal(capsule[0] >= 0, np.arange(11) < 3)
    np.testing.assert_array_equal(correct_points(capsule[1:], NEW), NEW.presence)


def test_exports_group_points_and_vote_in_the_users_units(run, tmp_path):
    folder = export(run.path, tmp_path, tflite=True)
    loaded = tf.saved_model.load(folder)
    served = loaded.signatures["serving_default"](**NEW.inputs())
    lite = tf.lite.Interpreter(str(folder / "encoder.tflite")).get_signature_runner()
    for found in (served, lite(**NEW.inputs())):
        correct = correct_points(np.asarray(found["capsule"]), NEW)
        np.testing.assert_array_equal(correct, NEW.presence)
        votes = np.reshape(found["votes"], (20, 1, -1, 2))
        misses = np.linalg.norm(votes - NEW.points[:, :, None], axis=-1).min(-1)
        assert misses[NEW.presence > 0].max() < 3  # pixels


def test_batches_depend_on_the_step_alone(run):
    data = load_points("constellations")
    curriculum = run.record.family.curriculum(run.load_model(), data)
    unbroken = [batch["points"] for batch in curriculum.batches(0).take(3)]
    (resumed,) = curriculum.batches(2).take(1)
    np.testing.assert_array_equal(resumed["points"], unbroken[2])
    assert not np.array_equal(unbroken[1], unbroken[2])
