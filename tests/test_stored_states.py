"""Trainings that a release left unfinished go on, and each of its weights keeps its meaning."""

import shutil
import zipfile
from dataclasses import replace

import keras
import numpy as np
import pytest
from support.public import CASES, MODELS, write_data
from support.runs import untraced_steps
from support.store_states import KILLED_AT, STATES, STEPS
from support.variants import VARIANTS

from tf_caps.migrations import FORMAT_VERSION, format_1_weights
from tf_caps.models.family import Curriculum
from tf_caps.runs.settings import read_settings
from tf_caps.training import train, trainer
from tf_caps.training.checkpoints import Checkpoint, training_variables
from tf_caps.training.history import read_history


def stored(pattern):
    paths = sorted(STATES.glob(f"*/{pattern}"))
    return pytest.mark.parametrize("path", paths, ids=[f"{p.parts[-3]}/{p.stem}" for p in paths])


def assert_answers(outputs, file, tolerance):
    for name, expected in np.load(file).items():
        np.testing.assert_allclose(outputs[name], expected, tolerance, tolerance, err_msg=name)


def test_every_state_is_stored():
    assert {path.name for path in STATES.glob("*/midway/*")} == set(CASES)
    assert {path.stem for path in STATES.glob("*/variants/*")} == set(VARIANTS)


@stored("midway/*")
def test_a_killed_run_ends_as_the_unbroken_one_did(path, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    write_data(tmp_path)
    ending = {}
    monkeypatch.setattr(
        trainer,
        "write_results",
        lambda run, model, data: ending.update(model(CASES[path.name].inputs)),
    )
    with caplog.at_level("INFO"), untraced_steps():
        run = train(run_dir=shutil.copytree(path, tmp_path / "run"), resume=True)
    assert f"at step {KILLED_AT}." in caplog.text
    assert read_history(run.path).step.max() == STEPS
    assert read_settings(run.path / "config.json")["format_version"] == FORMAT_VERSION
    assert_answers(ending, path / "ending.npz", 1e-3)


@stored("variants/*")
def test_each_weight_and_its_slots_find_their_place(path, tmp_path):
    zipfile.ZipFile(path).extractall(tmp_path)
    model = keras.saving.load_model(tmp_path / "model.keras")
    assert_answers(model(MODELS[VARIANTS[path.stem][0]].inputs), tmp_path / "answers.npz", 1e-4)
    for optimizer in model.all_optimizers():
        assert int(optimizer.iterations) == 7
        slots = (optimizer._momentums, optimizer._velocities, optimizer._trainable_variables)
        for momentum, velocity, weight in zip(*slots, strict=True):
            np.testing.assert_array_equal([momentum, velocity], [2 * weight, 3 * weight])

    variables = training_variables(model, Curriculum)
    checkpoint = Checkpoint.from_bytes((tmp_path / "checkpoint.npz").read_bytes())
    checkpoint = replace(
        checkpoint, values=format_1_weights.checkpoint_values(checkpoint.values, variables)
    )
    assert checkpoint.fits(variables)
    for name, variable in variables.items():
        if not name.endswith("seed_generator_state"):  # a .keras file holds none
            np.testing.assert_array_equal(checkpoint.values[name], variable, err_msg=name)
