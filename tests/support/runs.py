"""Fixtures and helpers for tests of training, the command line and serving."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from tf_caps import models
from tf_caps.runs import Run, run
from tf_caps.training import results, train, trainer

TESTS = Path(__file__).parent.parent

#: Shrinks SCAE, in either recipe, to what traces and trains in seconds.
TINY_SCAE = {
    "steps": 2,
    "batch_size": 8,
    "encoder": "small",
    "num_parts": 3,
    "template_size": 5,
    "num_blocks": 1,
    "code_width": 8,
    "num_objects": 4,
    "num_groups": 2,
    "num_clusters": 3,
    "capsule_layers": (8,),
    "capsule_hidden": 8,
    "mine_at": (),
    "restart_at": (),
    "correct_at": (),
}
#: Trains on pairs of neighbours, which it mines after step 1. It restarts groups after step 3.
TINY_PAIRED_SCAE = TINY_SCAE | {
    "steps": 4,
    "batch_size": 64,
    "presence": "softmax",
    "information_weight": 100.0,
    "likelihood_stride": 2,
    "neighbors": 2,
    "mine_at": (0.25,),
    "restart_at": (0.75,),
}

_MAIN_WITH_TOY = """
import sys
from tf_caps import cli, models
models._FAMILIES["toy"] = "support.toy:ToyFamily"
sys.exit([cli.main() for _ in range({attempts})][-1])
"""


def write_images(path, shape=(6, 5), seed=0):
    """An .npz of noisy images in three classes of brightness: 60 to train on and 21 to test."""
    labels = np.arange(81) % 3
    noise = np.random.default_rng(seed).integers(0, 100, (81, *shape))
    images = (noise.T + 70 * labels).T.astype(np.uint8)
    np.savez(path, x_train=images[:60], y_train=labels[:60], x_test=images[60:], y_test=labels[60:])
    return path


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """The path of a small data set. Also registers the toy family, as "toy"."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(models._FAMILIES, "toy", "support.toy:ToyFamily")
        yield write_images(tmp_path_factory.mktemp("data") / "images.npz")


@pytest.fixture(scope="module")
def toy_run(images, tmp_path_factory):
    """A finished run that tests must not change."""
    return train("toy", {"data": images}, run_dir=tmp_path_factory.mktemp("toy") / "run")


@pytest.fixture
def shipped(toy_run, tmp_path, monkeypatch):
    """The folder of `toy_run` as if it shipped as "toy-digits". Works in an empty folder."""
    folder = tmp_path / "pretrained" / "toy-digits"
    folder.mkdir(parents=True)
    for name in ("config.json", "model.keras", "metrics.json"):
        shutil.copy(toy_run.path / name, folder)
    monkeypatch.setattr(run, "PRETRAINED", folder.parent)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def no_curves(monkeypatch):
    """Leaves out the loss curves, which take longer to draw than the toy takes to train."""
    monkeypatch.setattr(results, "read_history", lambda folder: None)


def plain_steps(model, curriculum, devices, start, stop):
    """What `take_steps` does on one device, written as plainly as can be, and without a graph."""
    for done in range(start, model.config.steps + 1):
        if done in curriculum.milestones:
            curriculum.at_milestone(done)
        if done < model.config.steps:
            if done == start or done in curriculum.milestones:
                batches = iter(curriculum.batches(done))
            terms = model.update(next(batches))
            yield done + 1, {name: float(value) for name, value in terms.items()}


def untraced_steps():
    """In this block, trainings take `plain_steps`. Tracing would cost as much as twenty of them."""
    return mock.patch.object(trainer, "take_steps", plain_steps)


def weights_of(folder):
    return Run.open(folder).load_model().get_weights()


def assert_same_weights(one, other, tolerance=0.0):
    for ours, theirs in zip(weights_of(one), weights_of(other), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def steps_kept(folder):
    return sorted(int(file.stem[5:]) for file in folder.glob("checkpoints/step-*.npz"))


def last_checkpoint(folder):
    return dict(np.load(max(folder.glob("checkpoints/step-*.npz")))) | {"seconds": np.zeros(())}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_nowhere(folder, *secrets):
    """No file in `folder` holds any of these texts, even inside an archive."""
    for path, content in contents(folder).items():
        if path.suffix in (".keras", ".npz"):
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        assert [each for each in secrets if each.encode() in content] == [], path


def start_python(*arguments, **environment):
    """A real process that can import `support`, with its output in one pipe."""
    path = os.pathsep.join([str(TESTS), str(TESTS.parent)])
    inherited = {k: v for k, v in os.environ.items() if k != "TF_CPP_MIN_LOG_LEVEL"}
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=inherited | {"PYTHONPATH": path} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.fixture
def start_command():
    """Starts the command line, with the toy family, in processes that end with the test.

    A process runs its command `attempts` times, which saves importing TensorFlow for each.
    """
    started = []

    def start(*arguments, attempts=1, **environment):
        program = _MAIN_WITH_TOY.format(attempts=attempts)
        started.append(start_python("-c", program, *arguments, **environment))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
