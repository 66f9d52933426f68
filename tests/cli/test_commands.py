import csv
import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.runs import TESTS, contents, start_python

from tf_caps.cli import main

pytestmark = pytest.mark.usefixtures("images")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_picture(path):
    Image.fromarray(np.full((6, 5), 90, np.uint8)).save(path)


def test_help_and_import_need_no_tensorflow():
    process = start_python("-X", "importtime", TESTS.parent / "scripts" / "train.py", "--help")
    output = process.communicate()[0]
    assert process.returncode == 0
    assert "--run-dir" in output
    imported = {line.split("|")[-1].strip() for line in output.splitlines()}
    assert "tf_caps" in imported
    assert not imported & {"tensorflow", "keras"}


def test_flags_override_set_which_overrides_file_and_preset(images, tmp_path, capsys, no_curves):
    (tmp_path / "mine.toml").write_text("steps = 5\nbatch_size = 6\nlearning_rate = 0.5")
    command = ["train", "--model=toy", "--preset=paper", f"--data={images}", "--config=mine.toml"]
    assert main([*command, "--set", "steps=3", "batch_size=4", "--set=seed=1", "--steps=2"]) == 0
    stored = json.loads((tmp_path / "runs/toy/config.json").read_text())
    expected = {"width": 6, "learning_rate": 0.5, "batch_size": 4, "seed": 1, "steps": 2}
    assert {key: stored[key] for key in expected} == expected
    assert "Open runs/toy/report.html" in capsys.readouterr().out

    assert main(["train", "--model=toy", "--config=runs/toy/config.json"]) == 0
    first, again = (tmp_path / "runs" / name / "metrics.json" for name in ("toy", "toy-2"))
    assert first.read_text() == again.read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required: VERB"),
        ("train", "--model: scae"),
        ("train --model=capsnet", "no model 'capsnet'"),
        ("train --model=toy --step=3", "unrecognized arguments: --step=3"),
        ("train --model=toy --steps=many", "invalid int value"),
        ("train --model=toy --steps=0", "steps is 0"),
        ("train --model=toy --preset=fast", "Choose one of: quick, paper"),
        ("train --model=toy --set widht=3", "Did you mean 'width'"),
        ("train --model=toy --set width", "KEY=VALUE"),
        ("train --model=toy --set width=wide", "a whole number"),
        ("train --model=toy --config=missing.json", "missing.json"),
        ("train --model=toy --data=./missing.npz", "missing.npz"),
        ("train --model=toy --checkpoint-every=-1", "0 or more"),
        ("train --model=toy --strategy=multi_worker", "needs TF_CONFIG"),
        ("train --model=toy --resume", "no run to resume"),
        ("train --model=toy --run-dir=RUN", "--resume"),
        ("train --model=toy --run-dir=report.html", "is a file"),
        ("train --model=toy --run-dir=.", "would overwrite report.html"),
        ("train --model=toy --data=DATA --run-dir=report.html/run", "Cannot write in"),
        ("train --model=toy --data=DATA --init=missing", "missing is not a run"),
        ("evaluate missing", "missing is not a run"),
        ("evaluate RUN --split=train", "invalid choice"),
        ("predict RUN DATA --folders=sorted", "need a run of scae or gcae"),
        ("name RUN DATA", "no clusters to name"),
        ("evaluate RUN --set width=3", "no setting 'width'"),
        ("train --model=toy --data=DATA --set batch_size=100000000000", "Lower batch_size"),
        ("train --model=toy --data=DATA --set image_shape=[99999,99999,1]", "GiB of memory"),
        ("predict RUN DATA --output=report.html", "ends in .csv"),
        ("predict RUN DATA --output=RUN/history.csv", "a part of the run"),
        ("train --model=pcae --data=DATA --set image_weight=0", "image_weight is 0"),
        ("train --model=ccae --set num_points=5", "at least the data's 11"),
        ("predict RUN missing.png --output=new/table.csv", "missing.png"),
        ("predict RUN DATA --output=table.csv --set gian=2", "Did you mean 'gain'"),
        ("predict RUN missing.png --output=table.csv --set gain=0", "gain must not be 0"),
        ("visualize RUN --output=report.html", "report.html"),
        ("export RUN --output=report.html", "is a file"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(
    toy_run, images, tmp_path, capsys, no_curves, command, message
):
    (tmp_path / "report.html").write_text("the user's own")
    before = contents(tmp_path) | contents(toy_run.path)
    words = command.split()
    words = [w.replace("RUN", str(toy_run.path)).replace("DATA", str(images)) for w in words]
    assert main(words) == 2
    output, errors = capsys.readouterr()
    assert output == ""
    assert message in errors
    assert len(errors[errors.index("error:") :].splitlines()) <= 2
    assert contents(tmp_path) | contents(toy_run.path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_training_that_has_to_stop_exits_with_1(images, capsys):
    assert main(["train", "--model=toy", f"--data={images}", "--set", "bad_term_at=1"]) == 1
    assert "balance is nan" in capsys.readouterr().err


def test_evaluate_prints_the_stored_scores_as_json_alone(toy_run, capsys):
    assert main(["evaluate", str(toy_run.path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == toy_run.metrics
    assert main(["evaluate", str(toy_run.path), "--json", "--split=validation"]) == 0
    assert json.loads(capsys.readouterr().out)["split"] == "validation"


def test_visualize_redraws_a_run_that_was_moved(toy_run, tmp_path):
    moved = shutil.copytree(toy_run.path, tmp_path / "moved", ignore=lambda *_: ["figures"])
    (moved / "report.html").unlink()
    assert main(["visualize", "moved"]) == 0
    assert {file.name for file in moved.glob("figures/*.png")} == {"blank.png", "loss_curves.png"}
    assert "Loss curves" in (moved / "report.html").read_text()


def test_predict_keeps_names_as_text_and_numbers_as_numbers(toy_run, tmp_path):
    names = ["=1+1.png", "@me.png", 'é, "quoted".png', "a=b.png"]
    for name in names:
        save_picture(tmp_path / name)
    assert main(["predict", str(toy_run.path), *names, "--output=out/table.csv"]) == 0
    with (tmp_path / "out/table.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["file"] for row in rows] == ["'=1+1.png", "'@me.png", *names[2:]]
    error = toy_run.load_model()(np.full((1, 6, 5, 1), 90 / 255, np.float32))["error"]
    assert [float(row["score"]) for row in rows] == pytest.approx([-float(error[0])] * 4)


def test_a_table_in_a_pipe_is_utf_8_whatever_the_locale(toy_run, tmp_path, monkeypatch):
    save_picture(tmp_path / "ж.png")
    monkeypatch.setattr("sys.stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["predict", str(toy_run.path), "ж.png"]) == 0
    assert "\nж.png," in pipe.detach().getvalue().decode()


def test_predict_inverts_pictures_and_passes_on_typed_settings(toy_run, tmp_path):
    save_picture(tmp_path / "a.png")
    command = ["predict", str(toy_run.path), "a.png", "--output=table.csv"]
    assert main([*command, "--invert", "--set", "gain=2"]) == 0
    error = toy_run.load_model()(np.full((1, 6, 5, 1), 165 / 255, np.float32))["error"]
    assert pd.read_csv("table.csv")["score"].tolist() == pytest.approx([2 * float(error[0])])


def test_a_failed_predict_keeps_the_old_table(toy_run, tmp_path, capsys):
    save_picture(tmp_path / "good.png")
    (tmp_path / "bad.png").write_text("not a picture")
    assert main(["predict", str(toy_run.path), "good.png", "--output=table.csv"]) == 0
    before = contents(tmp_path)
    command = ["predict", str(toy_run.path), "good.png", "bad.png", "--output=table.csv"]
    assert main(command) == 2
    assert "bad.png" in capsys.readouterr().err
    assert contents(tmp_path) == before

    assert main([*command, "--skip-unreadable"]) == 0
    assert len((tmp_path / "table.csv").read_text().splitlines()) == 2
