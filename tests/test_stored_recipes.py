"""The other models that a release could train open whole too. Never train one anew: migrate it."""

import itertools
import os
import tarfile
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from support.runs import plain_steps
from support.store_recipes import ARCHIVES, RECIPES

from tf_caps.runs import Run
from tf_caps.tasks import predict
from tf_caps.training import train, trainer
from tf_caps.training.history import read_history

pytestmark = pytest.mark.usefixtures("unoptimised_graphs")


@pytest.fixture(
    params=sorted(ARCHIVES.glob("*/*.tar.xz")), ids=lambda path: "/".join(path.parts[-2:])[:-7]
)
def recipe(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TF_CAPS_CACHE", os.fspath(tmp_path / "cache"))
    with tarfile.open(request.param) as archive:
        archive.extractall(filter="data")
    return RECIPES[request.param.name.removesuffix(".tar.xz")]


def assert_answers(model, recipe, tolerance):
    outputs = model(np.float32(recipe.inputs))
    for name, expected in np.load("finished/answers.npz").items():
        if expected.dtype.kind == "S":
            assert outputs[name].numpy().tolist() == expected.tolist()
        else:
            np.testing.assert_allclose(outputs[name], expected, tolerance, tolerance, err_msg=name)


def test_every_recipe_is_stored():
    assert {path.name.removesuffix(".tar.xz") for path in ARCHIVES.glob("*/*")} == set(RECIPES)


def test_a_finished_run_answers_as_it_did(recipe):
    model = Run.open("finished").load_model()
    assert_answers(model, recipe, 1e-4)
    by_keras = keras.saving.load_model("finished/model.keras")
    np.testing.assert_equal(by_keras.get_weights(), model.get_weights())

    then = pd.read_csv("finished/predicted.csv")
    files = then["file"].unique()[:3]
    predict("finished", files, "today.csv", settings=recipe.predict_settings)
    today, then = pd.read_csv("today.csv"), then[then["file"].isin(files)]
    tolerance = {"atol": 2e-3}
    if recipe.settings.get("scenes"):  # the search around the stored model is always today's
        # Each line has five signs. Format 2's search missed one of them.
        assert today.groupby("file").size().tolist() == [5, 5, 5]
        then, tolerance = then[["file", "cluster", "x", "y", "width", "height"]], {"atol": 3}
        today = pd.merge_asof(
            then[["file", "x"]].sort_values("x"),
            today.sort_values("x"),
            on="x",
            by="file",
            direction="nearest",
            tolerance=3,
        ).sort_values(["file", "x"], ignore_index=True)
        assert today["cluster"].tolist() == then["cluster"].tolist()
    pd.testing.assert_frame_equal(today[then.columns], then, **tolerance)


def test_an_unfinished_run_goes_on_as_the_unbroken_one_did(recipe, monkeypatch):
    """For two steps. Over hundreds, another processor's rounding would grow into another model."""
    ended = []
    monkeypatch.setattr(trainer, "write_results", lambda *results: ended.extend(results))
    monkeypatch.setattr(trainer, "take_steps", lambda *x: itertools.islice(plain_steps(*x), 2))
    train(run_dir=Path("midway"), resume=True)
    ours, theirs = (read_history(Path(x)).set_index("step")["loss"] for x in ("midway", "finished"))
    last = ours.index[-1]
    assert last == recipe.settings["steps"] // 2 + 2
    assert ours[last] == pytest.approx(theirs[last], rel=2e-3)
    if last == recipe.settings["steps"]:
        run, model, data = ended
        run.record.family.finish(model, data)
        assert_answers(model, recipe, 2e-3)
