"""Every command keeps to the rule on replacing files."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.image_files import write_image
from support.runs import contents

from tf_caps.errors import UsageError
from tf_caps.replacing import LEDGER
from tf_caps.runs import Run
from tf_caps.tasks import predict, visualize


def grey(path, level):
    return write_image(Path(path), np.full((6, 5), level, np.uint8))


@pytest.mark.parametrize(
    "flag, path, file",
    [
        ("output", "t.csv", "t.csv"),
        ("output", "t.json", "t.json"),
        ("embeddings", "e.npy", "e.npy"),
        ("gallery", "g.html", "g.html"),
        ("overlay", "marked", "marked/a.objects.png"),
    ],
)
def test_an_edited_output_is_refused_before_any_work(run, monkeypatch, flag, path, file):
    grey("in/a.png", 30)
    for _ in range(2):
        predict(run, ["in"], **{flag: path})
    written = Path(file).read_bytes()
    Path(file).write_bytes(written + b" ")
    with monkeypatch.context() as patch, pytest.raises(UsageError, match="--overwrite"):
        patch.delattr(Run, "load_model")
        predict(run, ["in"], **{flag: path})
    assert Path(file).read_bytes() == written + b" "
    predict(run, ["in"], overwrite=True, **{flag: path})
    assert Path(file).read_bytes() == written


def test_a_users_table_and_the_parts_of_a_run_are_refused(run):
    grey("a.png", 30)
    Path("mine.csv").write_text("file,quality\na.png,0.333333333\n")
    before = contents(Path())
    with pytest.raises(UsageError, match="--overwrite"):
        predict(run, ["a.png"], "mine.csv")
    for flags in ({"gallery": "run/report.html"}, {"output": "run/names.csv"}):
        with pytest.raises(UsageError, match="a part of the run"):
            predict(run, ["a.png"], overwrite=True, **flags)
    assert contents(Path()) == before


def test_inputs_of_one_name_get_an_overlay_each_on_any_file_system(run):
    for level, file in enumerate(["1/a.png", "2/A.png", "3/a.bmp", "4/a-2.png"]):
        grey(f"in/{file}", level)
    predict(run, ["in"], "t.csv", overlay="marked")
    levels = {file.name: Image.open(file).getpixel((0, 0)) for file in Path().glob("marked/*.png")}
    stems = ["a", "A-2", "a-3", "a-2-2"]
    assert levels == {f"{stem}.objects.png": level for level, stem in enumerate(stems)}


@pytest.mark.parametrize("edited", ["report.html", "figures/blank.png"])
def test_an_edited_report_is_kept(run, edited):
    visualize(run)
    (run / edited).write_text("mine")
    with pytest.raises(UsageError, match="--overwrite"):
        visualize(run)
    assert (run / edited).read_text() == "mine"
    visualize(run, overwrite=True)
    assert (run / edited).read_bytes() != b"mine"


def test_a_run_from_before_the_ledger_is_drawn_again(run):
    for ledger in list(run.rglob(LEDGER)):
        ledger.unlink()
    with pytest.raises(UsageError, match="--overwrite"):
        visualize(run)
    stored = json.loads((run / "config.json").read_text())
    (run / "config.json").write_text(json.dumps(stored | {"format_version": 2}))
    assert visualize(run) == run / "report.html"


def test_the_table_goes_to_stdout_with_a_row_for_a_name_with_a_carriage_return(run, capsys):
    grey("in/a\rb.png", 30)
    predict(run, ["in"])
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out, newline="")))
    assert [row[0] for row in rows] == ["file", "in/a\rb.png"]
