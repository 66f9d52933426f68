"""What a release wrote opens whole in this one. Never train a stored run anew: migrate it."""

import shutil

import keras
import numpy as np
import pytest
from support.public import CASES, write_data
from support.store_recipes import RECIPES
from support.store_runs import STORED

from tf_caps.models import MODEL_NAMES
from tf_caps.runs import Run
from tf_caps.training.checkpoints import Checkpoints, training_variables
from tf_caps.training.history import read_history


@pytest.fixture(params=sorted(STORED.glob("*/*")), ids=lambda path: "/".join(path.parts[-2:]))
def run(request, tmp_path):
    return Run.open(shutil.copytree(request.param, tmp_path / "moved"))


def test_every_model_has_a_stored_run():
    as_recipes = {recipe.model for recipe in RECIPES.values()}
    assert {path.name for path in STORED.glob("*/*")} | as_recipes == set(MODEL_NAMES)


def test_its_model_answers_as_it_did_and_its_checkpoint_restores(run, tmp_path, monkeypatch):
    model = run.load_model()
    outputs = model(CASES[run.record.model].inputs)
    for name, expected in np.load(run.path / "answers.npz").items():
        np.testing.assert_allclose(outputs[name], expected, rtol=1e-4, atol=1e-4, err_msg=name)
    by_keras = keras.saving.load_model(run.path / "model.keras")
    assert by_keras.config == run.record.config
    np.testing.assert_equal(by_keras.get_weights(), model.get_weights())

    monkeypatch.chdir(tmp_path)
    write_data(tmp_path)
    family, config = run.record.family, run.record.config
    resumed = family.build_model(config)
    resumed.compile()
    variables = training_variables(resumed, family.curriculum(resumed, family.load_data(config)))
    checkpoint = Checkpoints(run.path / "checkpoints", variables).last_good()
    assert checkpoint.fits(variables)
    checkpoint.restore(variables)
    assert int(resumed.optimizer.iterations) == config.steps == read_history(run.path).step.max()
    for ours, theirs in zip(resumed.trainable_weights, model.trainable_weights, strict=True):
        np.testing.assert_array_equal(ours, theirs)
