"""From a folder of pictures to named, sorted files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.image_files import write_image
from support.runs import contents

import tf_caps
from tf_caps.errors import UsageError
from tf_caps.runs.names import names_csv, read_names
from tf_caps.tasks import name, predict
from tf_caps.tasks.file_names import original_text, safe_name

LETTERS = ["s", "ſ", "ss", "ß", "σ", "ς", "fi", "ﬁ"]


def fill(paths):
    """A picture of cluster 0 at the first path, of cluster 1 at the second, and so on."""
    for cluster, path in enumerate(paths):
        write_image(Path(path), np.full((6, 5), 30 * cluster, np.uint8))


def give_names(run, names):
    table = pd.DataFrame({"cluster": range(len(names)), "name": names})
    (run / "names.csv").write_text(names_csv(table), newline="")


def sorted_files():
    return sorted(path.relative_to("out").as_posix() for path in Path("out").glob("*/[!.]*"))


def test_eight_letters_give_eight_names_and_eight_folders(run):
    fill(f"in/{letter}/a.png" for letter in LETTERS)
    before = contents(Path("in"))
    assert name(run, "in")["name"].tolist() == [*LETTERS, ""]
    for _ in range(2):
        predict(run, ["in"], "t.csv", folders="out", embeddings="e.npy")

    table = pd.read_csv("t.csv")
    assert table["file"].tolist() == [f"in/{letter}/a.png" for letter in table["name"]]
    np.testing.assert_allclose(np.load("e.npy"), np.outer(table["cluster"], [30, -30]), atol=1e-3)
    assert sorted_files() == sorted(f"{letter}/a.png" for letter in LETTERS)
    assert contents(Path("in")) == before
    assert all(Path("out", *path.parts[1:]).read_bytes() == before[path] for path in before)


def test_names_that_no_path_holds_get_a_folder_each_and_are_read_back(run):
    names = [".", "/", ":", "?", "../up", "nul", "%2F", "=1"]
    fill(f"in/{number}.png" for number in range(8))
    give_names(run, names)
    predict(run, ["in"], "t.csv", folders="out")
    steps = ["%2E", "%2F", "%3A", "%3F", "%2E.%2Fup", "%6Eul", "%252F", "=1"]
    assert sorted_files() == sorted(f"{step}/{number}.png" for number, step in enumerate(steps))
    assert pd.read_csv("t.csv")["name"].tolist() == [*names[:-1], "'=1"]

    with pytest.raises(UsageError, match="--overwrite"):
        name(run, "out")
    name(run, "out", overwrite=True)
    assert list(read_names(run).values()) == [*names, ""]


def test_a_and_A_stay_apart_where_the_file_system_ignores_case(run, monkeypatch):
    def mkdir(path, *arguments, real=Path.mkdir, **options):
        if path.parent.is_dir() and path.name.swapcase() in (p.name for p in path.parent.iterdir()):
            raise FileExistsError
        real(path, *arguments, **options)

    fill(["in/0.png", "in/1.png"])
    give_names(run, ["a", "A"])
    monkeypatch.setattr(Path, "mkdir", mkdir)
    for inputs in ("in", "in/1.png"):
        predict(run, [inputs], "t.csv", folders="out")
        assert sorted_files() == ["A-2/1.png", "a/0.png"]


def test_after_a_renaming_only_our_own_unchanged_copies_move(run):
    fill(["in/x/a.png", "in/y/a.png", "in/b.png", "earlier.png"])
    predict(run, ["in", "earlier.png"], "t.csv", folders="out")
    Path("out/cluster 2/b.png").write_text("retouched")
    give_names(run, ["cat", "cat", "cat", "cat"])
    predict(run, ["in"], "t.csv", folders="out")
    assert sorted_files() == [
        *("cat/a-2.png", "cat/a.png", "cat/b.png"),
        *("cluster 2/b.png", "cluster 3/earlier.png"),
    ]
    assert not Path("out/cluster 0").exists()


def test_folders_and_overlays_in_the_input_do_not_count_the_next_time(run):
    fill(["a.png", "b.png"])
    for _ in range(2):
        assert predict(run, ["."], "t.csv", folders="out", overlay="marked") == 2
    give_names(run, ["", "cat"])
    predict(run, ["out/cluster 1"], "t.csv", folders="out")
    assert sorted_files() == ["cat/b.png", "cluster 0/a.png", "cluster 1/b.png"]


def test_distinct_names_are_distinct_plain_steps_of_a_path():
    texts = [
        "..",
        ".",
        "/etc",
        "a\\..\\b",
        "C:x",
        "nul",
        "COM1.txt",
        ".git",
        "a",
        "a.",
        "a ",
        "%2E",
    ]
    steps = list(map(safe_name, [*texts, "é" * 300, "é" * 301]))
    assert len(set(steps)) == len(steps) and list(map(original_text, steps[:-2])) == texts
    for step in steps:
        assert re.fullmatch(r"(?!nul|COM)[^./\\:][^/\\:]*(?<![. ])", step)
        assert len(step.encode()) < 200


@pytest.mark.parametrize(
    "text, words",
    [
        ("cluster,name\n1,a\n0,Smith, John", "Line 3 .* quotation marks"),
        ("cluster,name,examples,agreeing\n0,Smith, John,5,5", "Line 2 .* quotation marks"),
        ("cluster,name,examples,agreeing\n\n0,Smith, John", "Line 3 .* quotation marks"),
        ('cluster,name\n0,"a\n1,b"', "Line 2 .* quotation marks"),
        ('cluster,name\n0,"\n1,"', "Line 2 .* quotation marks"),
        ("cluster,name\n0,a\n1;b\n2,c", "Line 3 .* no number"),
        ("cluster,name\n1,a\n1,b", "Line 3 .* two names"),
        ("a,b\n1,2", "needs the columns"),
        ("cluster,name\n9,cat", "cluster 9"),
    ],
)
def test_a_slip_in_the_names_is_pointed_out(run, text, words):
    (run / "names.csv").write_text(text)
    with pytest.raises(UsageError, match=words):
        tf_caps.load(run)


def test_names_are_read_as_a_spreadsheet_saves_them():
    text = 'My names;\r\n Name;Cluster\r\nSmith, John;0\r\n"""";1.0\r\nNA;2\r\n;3\r\n;\r\n'
    Path("names.csv").write_text(text, "utf-8-sig", newline="")
    assert read_names(Path()) == {0: "Smith, John", 1: '"', 2: "NA", 3: ""}
