"""A run holds no private path, and still finds its data."""

import json
import shutil

import pytest
from support.runs import assert_nowhere, write_images

from tf_caps.errors import UsageError
from tf_caps.runs import Run
from tf_caps.tasks import evaluate
from tf_caps.training import train
from tf_caps.training.request import Request

pytestmark = pytest.mark.usefixtures("images", "no_curves")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder, which holds sets/digits.npz."""
    (folder := tmp_path / "alice" / "secret-study").joinpath("sets").mkdir(parents=True)
    write_images(folder / "sets/digits.npz")
    monkeypatch.chdir(folder)
    return folder


def change_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "bob"))


def test_a_run_that_moves_alone_finds_its_data_on_this_machine(
    project, toy_run, tmp_path, monkeypatch
):
    settings = {"data": "sets/digits.npz", "steps": 1}
    run = train("toy", settings, run_dir=tmp_path / "far", init=toy_run.path)
    assert_nowhere(run.path, "alice", "secret-study", "sets/", str(toy_run.path.parent))

    monkeypatch.chdir(tmp_path)
    moved = Run.open(run.path.rename(tmp_path / "alice/moved"))
    assert moved.record == run.record and evaluate(moved) == moved.metrics
    repeated = Request("toy", moved.path / "config.json", {}, {}).new_record()
    assert repeated.config.data == str(project / "sets/digits.npz")

    change_machine(monkeypatch, tmp_path)
    with pytest.raises(UsageError, match=r"digits\.npz\. Give it with --data"):
        evaluate(moved)


def test_a_project_that_moves_whole_finds_its_data_anywhere(project, tmp_path, monkeypatch):
    metrics = train("toy", {"data": project / "sets/digits.npz", "steps": 1}).metrics
    assert_nowhere(project / "runs", "alice", "secret-study")
    change_machine(monkeypatch, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert evaluate(project.rename(tmp_path / "copy") / "runs/toy") == metrics


def test_a_path_typed_into_config_json_holds(toy_run, project):
    file = shutil.copytree(toy_run.path, project / "run") / "config.json"
    typed = str(project / "sets/digits.npz")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"data": typed}))
    assert Run.open(file.parent).record.config.data == typed
