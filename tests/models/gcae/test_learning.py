"""Trainings on single objects and on scenes, through the commands."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.figures import KINDS, drawn, on_paper

from experiments.shapes import draw_shapes
from tf_caps.cli import main
from tf_caps.errors import UsageError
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
