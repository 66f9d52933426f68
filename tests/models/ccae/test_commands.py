"""One training on a user's own scenes, in pixels, taken through every command."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tf_caps import tasks, training
from tf_caps.data.constellations import draw_constellations, load_points
from tf_caps.errors import UsageError
from tf_caps.models.ccae.evaluation import correct_points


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
    np.savez(tmp_path / "labelled.npz", **vars(in_pixels(1000, seed=2)))
    scores = tasks.evaluate(run.path, tmp_path / "labelled.npz")
    assert scores["point_accuracy"] > 0.98

    page = tasks.visualize(run.path, tmp_path, data=tmp_path / "labelled.npz")
    assert f"{scores['point_accuracy']:.1%} of the points" in page.read_text()
    assert (tmp_path / "figures/scenes.png").is_file()


def test_predict_joins_files_of_different_widths(run, tmp_path):
    np.savez(tmp_path / "new.npz", **NEW.inputs())
    np.savez(tmp_path / "small.npz", points=NEW.points[:1, :3])
    inputs = [tmp_path / name for name in ("small.npz", "missing.npz", "new.npz")]
    with pytest.raises(UsageError, match=r"missing\.npz is not a file"):
        tasks.predict(run.path, inputs, tmp_path / "out.csv")
    tasks.predict(run.path, inputs, tmp_path / "out.csv", skip_unreadable=True)

    table = pd.read_csv(tmp_path / "out.csv")
    assert table["file"].iloc[-1] == f"{tmp_path / 'new.npz'}[19]"
    capsule = table.filter(like="capsule_").to_numpy()
    np.testing.assert_array_equal(capsule[0] >= 0, np.arange(11) < 3)
    np.testing.assert_array_equal(correct_points(capsule[1:], NEW), NEW.presence)


@pytest.mark.parametrize("convert", [lambda xy: xy / 300, lambda xy: xy / 3000 + [500, -2000]])
def test_points_in_other_units_are_refused(run, tmp_path, convert):
    other = replace(NEW, points=convert(NEW.points)).inputs()
    np.savez(tmp_path / "other.npz", **other)
    with pytest.raises(UsageError, match=r"other\.npz seems to have other units"):
        tasks.predict(run.path, [tmp_path / "other.npz"], tmp_path / "out.csv")
    with pytest.raises(UsageError, match="other units"):
        run.load_model()(other)


def test_votes_are_in_the_users_units(run):
    votes = np.reshape(run.load_model()(NEW.inputs())["votes"], (20, 1, -1, 2))
    misses = np.linalg.norm(votes - NEW.points[:, :, None], axis=-1).min(-1)
    assert misses[NEW.presence > 0].max() < 3  # pixels


def test_batches_depend_on_the_step_alone(run):
    data = load_points("constellations")
    curriculum = run.record.family.curriculum(run.load_model(), data)
    unbroken = [batch["points"] for batch in curriculum.batches(0).take(3)]
    (resumed,) = curriculum.batches(2).take(1)
    np.testing.assert_array_equal(resumed["points"], unbroken[2])
    assert not np.array_equal(unbroken[1], unbroken[2])
