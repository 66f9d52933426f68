"""What tf_caps wrote into a folder of inputs is not read as data."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.image_files import noise, splits, write_image

from tf_caps.data import load_faces, load_images, load_inputs
from tf_caps.data.scenes.loading import load_scene_set
from tf_caps.replacing import Writer, mark_sorted

OWN = [f"{number}.png" for number in range(5)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    for seed, name in enumerate(OWN):
        write_image(Path(name), noise(4, 4, seed=seed))


def write_output(name, seed=9):
    Image.fromarray(noise(4, 4, seed=seed)).save(file := io.BytesIO(), "PNG")
    Writer().write(Path(name), file.getvalue())


def write_run(folder):
    write_image(Path(folder, "figures/loss.png"), noise(4, 4))
    for name in ("config.json", "model.keras", "history.csv"):
        Path(folder, name).write_text("a,b\n1,2")


def names(source="."):
    return load_inputs([source], (4, 4, 1)).names


@pytest.mark.parametrize("run", ["runs/scae", "."])
def test_runs_overlays_and_sorted_copies_are_left_out_and_named(run, caplog):
    write_run(run)
    write_output("edited/0-Bald.png")
    write_output("0-Bald.png")
    write_image(Path("marked/0.objects.png"), noise(4, 4))
    write_output("sorted/cat/0.png")
    mark_sorted(Path("sorted/cat"))
    assert names() == OWN
    assert "Left out 8 outputs of tf_caps, such as 0-Bald.png" in caplog.text
    assert load_images(".").class_names is None


def test_a_run_in_a_zip_or_beside_arrays_is_left_out():
    write_run("runs/scae")
    assert len(names(shutil.make_archive("../all", "zip"))) == 5
    for name in OWN:
        Path(name).unlink()
    np.savez("digits.npz", noise(7, 4, 4))
    assert len(names()) == 7


def test_outputs_are_read_where_they_are_what_is_given_or_once_they_are_changed():
    write_output("edited/a.png")
    assert names("edited") == ["edited/a.png"]
    write_image(Path("edited/a.png"), noise(4, 4, seed=10))
    assert names() == [*OWN, "edited/a.png"]


def test_sorted_folders_that_a_user_corrected_are_classes():
    for seed, name in enumerate(["cat/1", "cat/2", "dog/3", "dog/4"]):
        write_output(f"sorted/{name}.png", seed)
        mark_sorted(Path("sorted", name).parent)
    Path("sorted/cat/2.png").rename("sorted/dog/2.png")
    labels = np.concatenate([split.labels for split in splits(load_images("sorted"))])
    assert sorted(labels) == [0, 1, 1, 1]


def test_our_tables_are_neither_labels_nor_true_boxes():
    write_run("runs/mlcr")
    Writer().write(Path("found.csv"), "file,x,y,width,height\n0.png,1,1,2,2\n")
    assert load_scene_set(".").boxes is None
    Path("mine.csv").write_text("file,Hat\n" + "".join(f"{name},0\n" for name in OWN))
    assert load_faces(".", 4).label_names == ("Hat",)
