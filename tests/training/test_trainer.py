import json
import shutil
import zipfile

import h5py
import keras
import numpy as np
import pandas as pd
import pytest
from support.runs import assert_same_weights, contents, untraced_steps, weights_of, write_images
from support.toy import ToyModel
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tf_caps
from tf_caps.errors import TrainingError, UsageError
from tf_caps.layers.policy import layers_of
from tf_caps.runs import Run
from tf_caps.tasks import evaluate, predict, visualize
from tf_caps.training import train

pytestmark = pytest.mark.usefixtures("images", "no_curves")


def test_the_loop_does_what_a_plain_loop_does(toy_run, images, tmp_path):
    with untraced_steps():
        plain = train("toy", {"data": images}, run_dir=tmp_path)
    assert_same_weights(toy_run.path, plain.path, tolerance=5e-5)
    losses = pd.read_csv(plain.path / "history.csv")["loss"]
    history = pd.read_csv(toy_run.path / "history.csv")
    assert list(history) == ["step", "seconds", "loss", "error", "balance"]
    assert history["step"].tolist() == list(range(1, 9))
    np.testing.assert_allclose(history["loss"], losses, rtol=1e-5)
    events = EventAccumulator(str(toy_run.path / "tensorboard")).Reload().Scalars("loss")
    np.testing.assert_allclose([event.value for event in events], losses, rtol=1e-5)


def test_tensorboard_gets_each_figure_once(toy_run, tmp_path):
    copy = shutil.copytree(toy_run.path, tmp_path / "copy")
    visualize(copy)
    for folder in (toy_run.path, copy):
        log = EventAccumulator(str(folder / "tensorboard")).Reload()
        (image,) = log.Images("figures/blank")
        assert image.encoded_image_string == (folder / "figures" / "blank.png").read_bytes()
        assert (image.step, len(log.Scalars("loss"))) == (8, 8)


def test_the_seed_decides_the_result(toy_run, images, tmp_path):
    same = train("toy", {"data": images}, run_dir=tmp_path / "same")
    other = train("toy", {"data": images, "seed": 1}, run_dir=tmp_path / "other")
    assert_same_weights(same.path, toy_run.path)
    assert same.metrics == toy_run.metrics != other.metrics


def test_one_step_leaves_a_complete_run_in_the_next_free_folder(images, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(images, "digits.npz")
    first = train("toy", {"data": "digits.npz", "steps": 1})
    second = train("toy", {"data": "digits.npz", "steps": 1}, split="validation")
    assert (str(first.path), str(second.path)) == ("runs/toy", "runs/toy-2")
    assert {path.name for path in first.path.glob("[!.]*")} == {
        *("config.json", "checkpoints", "model.keras", "metrics.json", "split.npz"),
        *("history.csv", "tensorboard", "figures", "report.html"),
    }
    stored = json.loads((first.path / "config.json").read_text())
    assert stored["data"] == "digits.npz"
    assert (stored["format_version"], stored["seed"], stored["image_shape"]) == (3, 0, [6, 5, 1])
    assert stored["versions"]["keras"] == keras.__version__
    assert second.metrics["split"] == "validation"
    assert "scored on the validation split" in (second.path / "report.html").read_text()
    assert train("toy", resume=True).path == second.path


@pytest.mark.parametrize("run_dir", ["new", "."])
def test_a_mistake_found_in_the_first_step_leaves_nothing(images, tmp_path, monkeypatch, run_dir):
    def refuse(*_):
        raise UsageError("There is no compiler.")

    monkeypatch.setattr(ToyModel, "update", refuse)
    with pytest.raises(UsageError, match="no compiler"):
        train("toy", {"data": images}, run_dir=tmp_path / run_dir)
    assert list(tmp_path.iterdir()) == []


def test_running_out_of_memory_is_explained_and_frees_the_folder(images, tmp_path, monkeypatch):
    monkeypatch.setattr(ToyModel, "update", lambda *_: np.ones(2**60, "uint8"))
    with pytest.raises(TrainingError, match="out of memory"):
        train("toy", {"data": images}, run_dir=tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


def test_a_runs_config_takes_the_shape_of_new_data(toy_run, tmp_path):
    settings = {"data": write_images(tmp_path / "colour.npz", (9, 12, 3))}
    run = train("toy", settings, config_file=toy_run.path / "config.json", run_dir=tmp_path / "run")
    assert run.record.config.image_shape == (9, 12, 3)


def test_a_report_on_other_data_leaves_the_runs_own(toy_run, images, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = contents(toy_run.path)
    assert str(visualize(toy_run.path, data=images)) == "run-report/report.html"
    assert contents(toy_run.path) == before


def test_a_run_resumes_after_its_data_has_moved(toy_run, images, tmp_path):
    data = shutil.copy(images, tmp_path / "here.npz")
    path = train("toy", {"data": data}, run_dir=tmp_path / "run", checkpoint_every=0).path
    for name in ("model.keras", max(path.glob("checkpoints/step-*"))):
        (path / name).unlink()
    with pytest.raises(UsageError, match="cannot resume with"):
        train(settings={"data": images}, run_dir=path, resume=True)
    moved = data.rename(tmp_path / "there.npz")
    for use in (evaluate, lambda path: train(run_dir=path, resume=True)):
        with pytest.raises(UsageError, match=r"no longer at .*here\.npz.*--data"):
            use(path)
    train(settings={"data": moved}, run_dir=path, resume=True)
    assert_same_weights(path, toy_run.path)
    assert evaluate(path) == toy_run.metrics


def test_long_runs_keep_means_over_several_steps(images, tmp_path):
    def losses(steps):
        finished = train("toy", {"data": images, "steps": steps}, run_dir=tmp_path / str(steps))
        return pd.read_csv(finished.path / "history.csv", index_col="step")["loss"]

    each, means = losses(4), losses(401)
    assert means.index.tolist() == [*range(2, 401, 2), 401]
    assert means[4] == pytest.approx(each[[3, 4]].mean())


def test_the_saved_model_has_no_optimiser(toy_run):
    with zipfile.ZipFile(toy_run.path / "model.keras") as archive:
        assert "optimizer" not in h5py.File(archive.open("model.weights.h5"))


def test_loading_ignores_the_code_that_an_archive_names(toy_run, tmp_path):
    copy = shutil.copytree(toy_run.path, tmp_path / "copy")
    named = {"module": "os", "class_name": "mkdir", "config": {"path": str(tmp_path / "ran")}}
    with (
        zipfile.ZipFile(toy_run.path / "model.keras") as source,
        zipfile.ZipFile(copy / "model.keras", "w") as target,
    ):
        target.writestr("model.weights.h5", source.read("model.weights.h5"))
        target.writestr("config.json", json.dumps(named))
    assert isinstance(tf_caps.load(copy), keras.Model)
    assert_same_weights(copy, toy_run.path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.keras", "cut short", "model.keras is damaged"),
        ("model.keras", None, "did not finish.*--resume"),
        ("config.json", None, "not a run: it has no config.json"),
        ("config.json", '{"name": "of another tool"}', "not written by tf_caps"),
        ("config.json", '{"format_version": 99, "model": "toy"}', "format 99.*Upgrade"),
    ],
)
def test_a_broken_run_is_explained(toy_run, tmp_path, name, content, cause):
    copy = shutil.copytree(toy_run.path, tmp_path / "copy")
    (copy / name).unlink()
    if content:
        (copy / name).write_text(content)
    with pytest.raises(UsageError, match=cause):
        tf_caps.load(copy)


def test_a_shipped_run_is_found_by_name_and_never_written_to(toy_run, shipped):
    before = contents(shipped)
    assert evaluate("toy-digits") == toy_run.metrics
    assert predict("toy-digits", [toy_run.record.config.data], "table.csv") == 81
    np.testing.assert_equal(tf_caps.load("toy-digits").get_weights(), weights_of(toy_run.path))
    assert str(visualize("toy-digits")) == "toy-digits-report/report.html"
    assert str(visualize("pretrained/toy-digits")) == "toy-digits-report/report.html"
    with pytest.raises(UsageError, match="resuming would overwrite its model"):
        train(run_dir=shipped, resume=True)
    assert contents(shipped) == before
    with pytest.raises(UsageError, match="or one of: toy-digits"):
        Run.open("toy-digit")


def test_other_data_is_converted_to_the_shape_of_the_run(toy_run, tmp_path):
    with np.load(toy_run.record.config.data) as grey:
        colour = {k: np.stack([v] * 3, -1) if v.ndim == 3 else v for k, v in grey.items()}
    np.savez(tmp_path / "colour.npz", **colour)
    assert evaluate(toy_run.path, tmp_path / "colour.npz") == toy_run.metrics
    larger = evaluate(toy_run.path, write_images(tmp_path / "larger.npz", (9, 12, 3)))
    assert 0 < larger["error"] != toy_run.metrics["error"]


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
def test_the_callers_policy_is_followed_kept_and_resumed(toy_run, images, tmp_path, policy):
    with layers_of(policy):
        run = train("toy", {"data": images}, run_dir=tmp_path / "run", checkpoint_every=0)
        assert keras.config.dtype_policy().name == policy
        with pytest.raises(UsageError, match="started with precision='float32'"):
            train(run_dir=toy_run.path, resume=True)
    ours, exact = (pd.read_csv(each.path / "history.csv")["loss"][0] for each in (run, toy_run))
    assert exact != ours == pytest.approx(exact, rel=0.02)
    assert evaluate(run) == run.metrics

    later = shutil.ignore_patterns("step-*8.npz", "model.keras")
    copy = shutil.copytree(run.path, tmp_path / "copy", ignore=later)
    assert_same_weights(train(run_dir=copy, resume=True), run)


def test_a_policy_that_no_model_can_follow_is_refused(images, tmp_path):
    with layers_of("float16"), pytest.raises(UsageError, match=r"policy 'float16'.*mixed_float16"):
        train("toy", {"data": images}, run_dir=tmp_path / "run")


def test_a_training_leaves_the_names_of_the_callers_layers_apart(images, tmp_path):
    before = [keras.layers.Dense(1).name for _ in range(4)]
    train("toy", {"data": images, "steps": 1}, run_dir=tmp_path)
    assert keras.layers.Dense(1).name not in before
