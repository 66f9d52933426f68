"""Trainings on single objects and on scenes, through the commands."""

import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage
from sklearn.metrics import adjusted_rand_score
from support.figures import KINDS, drawn, on_paper

from experiments.shapes import draw_shapes
from tf_caps.cli import main
from tf_caps.data import load_images
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.gcae import GcaeConfig, GenerativeCapsuleAutoencoder
from tf_caps.serving import export
from tf_caps.training import train, trainer

SMALL = {"num_clusters": 3, "num_parts": 5, "code_size": 2, "batch_size": 16, "refine_steps": 6}
SMALL |= {"max_side": 16}


def test_it_sorts_and_draws_coloured_shapes(tmp_path):
    images, labels = draw_shapes(500, colour=True)
    chosen = np.isin(labels, [2, 3, 7])
    np.savez(tmp_path / "shapes.npz", x_train=images[chosen], y_train=labels[chosen])
    settings = SMALL | {"data": tmp_path / "shapes.npz", "steps": 200}
    run = train("gcae", settings, run_dir=tmp_path / "run")
    assert run.record.config.shape == (16, 16, 3)
    assert run.metrics["lin_match"] > 0.9 > run.metrics["pixel_lin_match"]
    assert run.metrics["reconstruction_mse"] < 0.5 * run.metrics["mean_image_mse"]
    figures = {file.stem for file in run.path.glob("figures/*")}
    assert {"kinds", "code", "samples", "drawings", "unexplained", "confusion"} <= figures


def strokes(count):
    """Thin strokes that lean to the left, stand upright or lean to the right, and which each is."""
    random, labels = np.random.default_rng(0), np.arange(count) % 3
    upright = np.pad(np.ones((18, 2)), [(5, 5), (13, 13)])
    angles = 35 * (labels - 1) + random.normal(0, 4, count)
    return np.float32([ndimage.rotate(upright, a, reshape=False, order=1) for a in angles]), labels


def test_figures_are_set_upright_unless_their_slant_tells_them_apart(tmp_path):
    images, labels = strokes(90)
    np.savez(tmp_path / "strokes.npz", x_train=images, y_train=labels)
    family, digits = get_family("gcae"), load_images("mnist-5k").train
    np.savez(tmp_path / "ones.npz", x_train=digits.read(np.flatnonzero(digits.labels == 1)))
    for data, deslant in ((f"{tmp_path}/strokes.npz", False), (f"{tmp_path}/ones.npz", True)):
        config = GcaeConfig(data=data, num_clusters=3)
        assert family.resolve(config, family.load_data(config)).deslant is deslant


def test_fit_leaves_clusters_and_novelty_fitted():
    images, labels = strokes(150)
    config = GcaeConfig(**SMALL, image_shape=(16, 16, 1), ground="plain", deslant=False, steps=4)
    model = GenerativeCapsuleAutoencoder(config)
    model.compile(keras.optimizers.Adam(4e-3))
    model.fit(images[..., None], batch_size=15, epochs=6, verbose=0)
    found = [each for (each,) in model.explain(images)]
    assert adjusted_rand_score(labels, [each.kind for each in found]) > 0.95
    assert np.quantile([each.novelty for each in found], 0.99) == pytest.approx(1, abs=0.02)


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    """Lines of five signs on paper, some of which touch, with their boxes and transcriptions."""
    folder, random, boxes = tmp_path_factory.mktemp("lines"), np.random.default_rng(0), []
    for number in range(40):
        kinds, places = random.integers(3, size=5), np.cumsum(random.uniform(19, 30, 5))
        signs = [
            drawn(KINDS[k], (40, 180), (20, x), 10) for k, x in zip(kinds, places, strict=True)
        ]
        Image.fromarray(on_paper(np.max(signs, 0), seed=number)).save(folder / f"{number}.png")
        (folder / f"{number}.gt.txt").write_text(" ".join("o+-"[kind] for kind in kinds))
        for kind, x in zip(kinds, places, strict=True):
            height = 10 if KINDS[kind] == "block" else 20
            boxes.append((f"{number}.png", KINDS[kind], x - 10, 20 - height / 2, 20, height))
    table = pd.DataFrame(boxes, columns=["file", "class", "x", "y", "width", "height"])
    table.to_csv(folder / "boxes.csv", index=False)
    return folder


def test_it_learns_an_alphabet_from_scenes_alone(lines, tmp_path):
    settings = SMALL | {"data": lines, "steps": 400, "scenes": True}
    run = train("gcae", settings, run_dir=tmp_path / "run")
    assert run.record.config.ink == "dark" and 24 < run.record.config.object_size < 40
    assert run.metrics["box_and_kind_f1"] > 0.85 and run.metrics["character_error_rate"] < 0.15
    assert {"alphabet", "scenes", "unexplained"} <= {f.stem for f in run.path.glob("figures/*")}
    with pytest.raises(UsageError, match="scenes cannot be exported"):
        export(run.path, tmp_path / "served")


@pytest.mark.slow
def test_scenes_resume_exactly_and_no_annotation_changes_a_weight(lines, tmp_path, monkeypatch):
    weights = []
    monkeypatch.setattr(trainer, "write_results", lambda _, m, __: weights.append(m.get_weights()))
    monkeypatch.setattr("tf_caps.training.checkpoints.KEPT", 9)
    data = shutil.copytree(lines, tmp_path / "lines")
    settings = SMALL | {"data": data, "steps": 3, "scenes": True}
    run = train("gcae", settings, run_dir=tmp_path / "run", checkpoint_every=0)
    for file in [
        *data.glob("*.txt"),
        data / "boxes.csv",
        *sorted(run.path.glob("checkpoints/*"))[1:],
    ]:
        file.unlink()
    train(run_dir=run.path, resume=True)
    np.testing.assert_equal(*weights)


@pytest.mark.parametrize(
    ("pixels", "settings", "words"),
    [
        (np.random.default_rng(0).random((9, 40, 40, 3)), ["scenes=true"], "have a plain ground"),
        (np.zeros((9, 40, 40)), ["scenes=true"], "pictures are blank"),
        (np.zeros((9, 40, 40)), ["ground=scene"], "cannot fill 10 clusters"),
    ],
)
def test_data_that_cannot_teach_is_refused(pixels, settings, words, tmp_path, capsys):
    np.savez(tmp_path / "data.npz", x_train=np.uint8(255 * pixels))
    flags = [f"--data={tmp_path}/data.npz", f"--run-dir={tmp_path}/run", "--set", *settings]
    assert main(["train", "--model=gcae", *flags]) == 2
    assert words in capsys.readouterr().err
