"""Each example runs, shortened, and learns what it says."""

import runpy
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image
from support.runs import TINY_SCAE

import tf_caps
from tf_caps.data import load_images
from tf_caps.models.scae.family import ScaeFamily
from tf_caps.training import results

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(request):
    """The names that the example after which the test is called defines."""
    return runpy.run_path(str(EXAMPLES / f"{request.node.name.removeprefix('test_')}.py"))


def test_every_example_has_a_test():
    assert {f"test_{path.stem}" for path in EXAMPLES.glob("*.py")} <= set(globals())


def test_recover_pose(example):
    truth, draws = example["main"](steps=60)
    # The prior's standard deviations are 0.15 and more.
    assert np.all((draws.std(0) > 0.002) & (draws.std(0) < 0.04))
    assert np.all(abs(draws.mean(0) - truth) < 4 * draws.std(0))


def test_fit_templates(example, tmp_path):
    random = np.random.default_rng(0)
    (tmp_path / "crosses").mkdir()
    for number, (row, column) in enumerate(random.integers(4, 10, (12, 2))):
        pixels = np.zeros((16, 15, 3), np.uint8)
        pixels[row : row + 2, 2:13] = pixels[2:14, column : column + 2] = (255, 160, 0)
        Image.fromarray(pixels).save(tmp_path / "crosses" / f"{number}.png")

    output = tmp_path / "templates.png"
    images, mixture = example["main"]([str(tmp_path / "crosses"), str(output), "--steps=100"])
    assert np.mean(np.square(mixture.reconstruction() - images)) < 0.5 * images.var(0).mean()
    with Image.open(output) as picture:
        red, green, blue = np.mean(picture, (0, 1))
    assert red > green > blue


def test_sonnet_loop(example):
    model, error, baseline = example["main"](steps=150)
    assert error < 0.6 * baseline
    # Templates start above one half everywhere, so this is the decoder's own learning.
    assert np.min(model.decoder.layer.templates()) < 0.3


@pytest.mark.slow
def test_sonnet_encoder(example, tmp_path, monkeypatch):
    # Scores and figures take longer than this training, and do not depend on the encoder.
    monkeypatch.setattr(ScaeFamily, "evaluate", lambda *_: {})
    monkeypatch.setattr(results, "write_report", lambda *_: None)
    settings = TINY_SCAE | {"steps": 60, "batch_size": 32, "learning_rate": 3e-3}
    del settings["encoder"]
    digits = load_images("mnist-5k").train
    images = digits.read(np.random.default_rng(0).choice(len(digits), 200, replace=False))
    np.savez(tmp_path / "digits.npz", x_train=images[:160], x_test=images[160:])
    saved_model = example["main"](tmp_path / "run", data=str(tmp_path / "digits.npz"), **settings)

    trained = tf_caps.load(tmp_path / "run")
    module = trained.part_encoder.extractor.module
    # Offsets and moving averages start at zero, and so would be zero if not trained or not saved.
    for norm in module.norms:
        assert np.any(norm.offset != 0) and np.any(norm.moving_mean.average != 0)
    history = pd.read_csv(tmp_path / "run" / "history.csv")
    early, late = history["image"][:10], history["image"][-10:]
    assert late.max() < early.min()

    outputs = trained(images[160:])
    assert np.std(outputs["part_poses"], 0).mean() > 1e-3
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(saved_model))
        serving = graph.signature_def["serving_default"]
        (image,) = serving.inputs.values()
        served = session.run(serving.outputs["part_poses"].name, {image.name: images[160:]})
    np.testing.assert_allclose(served, outputs["part_poses"], atol=1e-4)


def test_the_notebook_runs_and_reads_its_line():
    notebook, names = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4), {}
    nbformat.validate(notebook)
    exec("\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code"), names)
    assert names["reading"] == "2048"
