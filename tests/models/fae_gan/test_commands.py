"""One training on a user's folder, taken through every command."""

import logging

import numpy as np
import pandas as pd
import pytest
import skimage.data
import tensorflow as tf
from PIL import Image
from support.faces import arrays, band_levels, banded, write_faces
from support.image_files import write_image

from tf_caps import cli, tasks, training
from tf_caps.data import FaceData, Faces, Split
from tf_caps.errors import UsageError
from tf_caps.models.fae_gan import family
from tf_caps.models.fae_gan.attributes import PAPER_ATTRIBUTES
from tf_caps.runs import Run


def marked(count, seed=0):
    """The middle band is cut down to a spot, which can be drawn. The others can be retouched."""
    images, labels = arrays(banded(count, seed))
    for side in (slice(None, 11), slice(-11, None)):
        images[:, 11:22, side] = 0.4
    images[:, :11] += (0.1, 0, -0.1)  # or no edge would part it from the next
    return Faces(Split.from_arrays(np.uint8(np.rint(255 * images))), labels)


NEW = marked(12, seed=1)
IMAGES, LABELS = arrays(NEW)


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fae_gan")
    config = tiny("photographic", steps=500, batch_size=12, drawn=("Bangs",))
    settings = vars(config) | {
        "data": write_faces(folder / "faces", marked(150)),
        "label_names": (),
    }
    return training.train("fae_gan", settings, run_dir=folder / "run")


@pytest.fixture(scope="module")
def model(run):
    return run.load_model()


@pytest.fixture(autouse=True)
def loaded_once(run, model, monkeypatch):
    """Building the editor takes longer than anything that these tests ask of it."""
    load = Run.load_model
    monkeypatch.setattr(
        Run, "load_model", lambda own, **how: model if own.path == run.path else load(own, **how)
    )


@pytest.fixture
def portrait(tmp_path):
    """A face with none of the attributes, and grey above and below its square."""
    face = np.rint(255 * IMAGES[LABELS.sum(1) == 0][0]).astype(np.uint8)
    pixels = np.pad(face.repeat(2, 0).repeat(2, 1), [(10, 10), (0, 0), (0, 0)], constant_values=99)
    return write_image(tmp_path / "me.v2.png", pixels)


def test_it_learns_to_edit_and_says_so(run):
    metrics = run.metrics
    assert metrics["edit_accuracy"] > 0.7 and metrics["preservation_error"] < 0.25
    assert metrics["edit_accuracy_unedited"] == 0 and metrics["psnr"] > 18
    page = (run.path / "report.html").read_text()
    assert f"accepts {metrics['edit_accuracy']:.1%} of the edits" in page
    assert "<b>" not in page
    drawn = {path.stem for path in run.path.glob("figures/*.png")}
    assert drawn > {"single_edits", "multiple_edits", "intensity", "regions", "accuracy"}


def test_a_run_scores_and_labels_new_faces_with_its_own_judge(run, tmp_path):
    write_faces(tmp_path / "new" / "test", NEW)
    assert tasks.evaluate(run.path, tmp_path / "new")["judge_accuracy"] == 1
    tasks.predict(run.path, [tmp_path / "new"], tmp_path / "out.csv", settings={"aligned": True})
    table = pd.read_csv(tmp_path / "out.csv", index_col="file")
    assert list(table) == ["Bald", "Bangs", "'=<b>"]
    np.testing.assert_array_equal(table > 0.5, LABELS)


def test_edit_changes_what_is_named_at_full_size_and_replaces_nothing(run, portrait, tmp_path):
    command = ["edit", str(run.path), portrait, "--aligned", f"--output={tmp_path}"]
    assert cli.main([*command, "--strip", "--set", "bangs=1"]) == 0
    tasks.edit(run.path, [portrait], {"=<b>": 1}, tmp_path, aligned=True)
    original, first, second, strip = (
        np.asarray(Image.open(tmp_path / f"me.v2{ending}.png"))
        for ending in ("", "-edited", "-edited-2", "-strip")
    )
    levels = band_levels(np.stack([first, second])[:, 10:-10, 24:40] / 255)
    np.testing.assert_array_equal(levels > 0.5, [[0, 1, 0], [0, 0, 1]])
    np.testing.assert_array_equal(first[:10], original[:10])
    frames = np.split(strip, 6, axis=1)
    np.testing.assert_array_equal([frames[0], frames[-1]], [original, first])
    assert (np.diff(band_levels(np.stack(frames)[:, 10:-10, 24:40] / 255)[:, 1]) > 0).all()


def test_an_edit_keeps_to_its_region_and_a_grey_photo_stays_grey(model):
    wishes = np.float32([[-1, -1, 1]])
    faces = IMAGES[LABELS[:, 2] == 0]
    change = model(faces, wishes)["edited"] - faces
    is_outside = model.game.generator.atlas.reach()[2] == 0
    assert is_outside[:4].all() and np.abs(change)[:, is_outside].max() < 1e-6
    # The region takes in the spot, which often has the band's colour. The mask must leave it out.
    assert np.abs(change[:, :16]).max() < 0.03 and np.mean(change[:, 24:]) > 0.3
    grey = faces.mean(3, keepdims=True).repeat(3, 3)
    assert np.ptp(model(grey, wishes)["edited"], axis=3).max() < 1e-5


def test_every_face_of_a_photo_is_edited_and_has_a_row(run, tmp_path):
    head = skimage.data.astronaut()[:256, 100:356]
    file = write_image(tmp_path / "two.png", np.hstack([head, head[:, ::-1]]))
    tasks.predict(run, [file], tmp_path / "a.csv", settings={"faces": "all"})
    boxes = pd.read_csv(tmp_path / "a.csv").sort_values("x")
    centres = boxes[["x", "y"]].to_numpy() + boxes[["width", "height"]].to_numpy() / 2
    np.testing.assert_allclose(centres, [[124, 122], [388, 122]], atol=15)  # read off the picture
    level = float(boxes["'=<b>"].iloc[0] < 0.5)
    for faces, halves in (("largest", 1), ("all", 2)):
        (path,) = tasks.edit(run, [file], {"=<b>": level}, tmp_path, faces=faces)
        changed = np.asarray(Image.open(path)) != np.asarray(Image.open(file))
        assert sum(half.any() for half in np.hsplit(changed, 2)) == halves


def test_an_attribute_that_is_there_already_leaves_the_photo_as_it_is(run, portrait, caplog):
    with caplog.at_level(logging.WARNING):
        (path,) = tasks.edit(run.path, [portrait], {"Bald": 0}, f"{portrait}-out", aligned=True)
    assert "Bald=0 already" in caplog.text
    np.testing.assert_array_equal(Image.open(path), Image.open(portrait))


def test_edit_says_what_the_run_draws_badly(run, portrait, tmp_path, caplog, monkeypatch):
    scores = {"add_accuracy/Bald": 0.2, "remove_accuracy/Bangs": 0.1, "realism/=<b>": 0.1}
    scores |= {"add_accuracy/Bangs": 0.2, "add_accuracy_real/Bangs": 0.3}  # the judge's own fault
    monkeypatch.setattr(Run, "metrics", scores)
    tasks.edit(run.path, [portrait], {"Bald": 1, "=<b>": 1}, tmp_path, aligned=True)
    tasks.edit(run.path, [portrait], {"Bangs": 1}, tmp_path, aligned=True)
    first, second = (each for each in caplog.messages if "badly" in each)
    assert "Bald=1" in first and "20%" in first and "realism 0.10" in second


@pytest.mark.parametrize(
    ("level", "message"),
    [("Bold=1", "nearest is Bald"), ("Bald=yes", "a number from 0 to 1"), ("Bald=1", "No face")],
)
def test_a_mistake_is_explained_and_writes_nothing(run, portrait, tmp_path, capsys, level, message):
    assert (
        cli.main(["edit", str(run.path), portrait, "--set", level, f"--output={tmp_path}/o"]) == 2
    )
    assert message in capsys.readouterr().err
    assert not (tmp_path / "o").exists()


def test_other_models_do_not_edit(portrait, tmp_path):
    with pytest.raises(UsageError, match="does not edit"):
        tasks.edit("scae-mnist", [portrait], {"Bald": 1}, tmp_path)


@pytest.mark.parametrize("wishes", np.float32([[[2, -1, -1]], [[-0.5, 0, 0]], [[1, 0.5, -1]]]))
def test_python_and_the_export_refuse_what_edit_refuses(run, model, wishes):
    with pytest.raises(UsageError, match="a level from 0 to 1"):
        model(IMAGES[:1], wishes)
    with pytest.raises(tf.errors.InvalidArgumentError, match="a level from 0 to 1"):
        run.record.family.serving(model).predict(IMAGES[:1], wishes)


def test_the_papers_attributes_are_the_default_where_the_data_has_them(monkeypatch):
    names = ("Smiling", *PAPER_ATTRIBUTES[::-1])
    faces = Faces(NEW.images, np.eye(12, 14, dtype=np.int8))
    monkeypatch.setattr(
        family, "load_faces", lambda *_, **__: FaceData("x", names, faces, faces, faces)
    )
    data = family.EditorFamily().load_data(family.EditorFamily.presets["quick"])
    assert data.label_names == (*PAPER_ATTRIBUTES, "Smiling")
    np.testing.assert_array_equal(data.test.labels, faces.labels[:, ::-1])
