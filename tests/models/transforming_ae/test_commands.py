"""The family through the command line."""

import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.runs import untraced_steps, write_images
from support.transforming import TINY, random_images, random_model

import tf_caps
from tf_caps.cli import main
from tf_caps.data import ImageData, Split
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.family import PredictRequest
from tf_caps.models.transforming_ae.config import TransformingConfig
from tf_caps.training import train

FAMILY = get_family("transforming_ae")
EVERY_VARIANTS_PICTURES = {
    *("outputs", "sums", "capsule_images", "across_inputs", "generation_weights"),
    *("pose_points", "equivariance"),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transforming")
    settings = {"variant": "rotation", "compare_cnn": True, "cnn_width": 3, "max_angle": 90}
    settings |= TINY | {"steps": 1, "data": write_images(folder / "images.npz", (7, 9))}
    with untraced_steps():
        return train("transforming_ae", settings, run_dir=folder / "run").path


def test_a_run_has_every_picture_and_the_slider(run):
    others = {"centers", "capsule_types", "angle_sweep", "cnn_comparison", "loss_curves"}
    assert {file.stem for file in run.glob("figures/*.png")} == EVERY_VARIANTS_PICTURES | others
    page = (run / "report.html").read_text(encoding="utf-8")
    assert 'name="angle"' in page and "This run did not work" in page


def test_a_rotation_has_its_own_scores_and_those_of_the_cnns(run):
    scores = json.loads((run / "metrics.json").read_text())
    assert {"squared_error", "rotating_capsules", "upright_cnn_on_rotated"} <= scores.keys()
    assert None not in scores.values()


@pytest.mark.parametrize("variant", ["translation", "affine"])
def test_one_blank_colour_image_and_one_capsule_still_make_a_report(variant):
    model = random_model(variant, image_shape=(2, 3, 3), num_capsules=1, generation_units=1)
    blank = Split.from_arrays(np.zeros((1, 2, 3, 3)))
    data = ImageData("blank", blank, blank, blank, None)
    scores = FAMILY.evaluate(model, data, "test")
    assert np.isfinite(list(scores.values())).all()
    report = FAMILY.report(model, data, "test", scores)
    assert {picture.name for picture in report.pictures} == EVERY_VARIANTS_PICTURES


def test_the_cnn_comparison_needs_labels_and_a_whole_training(tmp_path):
    np.savez(tmp_path / "bare.npz", x_train=np.zeros((9, 4, 4), np.uint8))
    settings = {"compare_cnn": True, "data": tmp_path / "bare.npz"}
    with pytest.raises(UsageError, match="has no labels"):
        train("transforming_ae", settings, run_dir=tmp_path / "run")
    model = random_model(compare_cnn=True, cnn_classes=("a", "b"))
    model.compile()
    with pytest.raises(UsageError, match="cannot train the CNNs"):
        model.fit(random_images(model))


def test_predict_writes_results_and_poses_even_for_inputs_of_one_name(run, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 7, 9), np.uint8)
    files = [tmp_path / folder / "my digit.png" for folder in "ab"]
    for file, each in zip(files, pixels, strict=True):
        file.parent.mkdir()
        Image.fromarray(255 - each).save(file)
    options = [f"--output={tmp_path}/out.csv", "--invert", "--set", "angle=120"]
    assert main(["predict", str(run), *map(str, files), *options]) == 0

    table = pd.read_csv(tmp_path / "out.csv")
    expected = tf_caps.load(run)({"images": pixels[..., None] / 255, "transforms": np.full(2, 120)})
    written = [255 - np.asarray(Image.open(tmp_path / name)) for name in table["output"]]
    np.testing.assert_allclose(written, 255 * expected["output"][..., 0], atol=0.51)
    np.testing.assert_allclose(table["presence_1"], expected["presence"][:, 1], atol=1e-5)
    for prefix, key in [("", "poses"), ("moved_", "moved_poses"), ("center_", "centers")]:
        columns = table[[f"{prefix}x_2", f"{prefix}y_2"]]
        np.testing.assert_allclose(columns, expected[key][:, 2], atol=1e-5)


def test_predict_shifts_poses_and_warns_beyond_the_training_range(tmp_path, caplog):
    model = random_model()
    np.savez(tmp_path / "in.npz", x_test=random_images(model))
    request = PredictRequest([f"{tmp_path}/in.npz"], tmp_path / "out.csv", settings={"dy": -7})
    table = pd.concat(FAMILY.predict(model, request))
    moves = table[["moved_x_0", "moved_y_0"]].to_numpy() - table[["x_0", "y_0"]].to_numpy()
    np.testing.assert_allclose(moves, [[0, -7]] * 6, atol=1e-5)
    assert "dy is -7, beyond the ±5" in caplog.text


@pytest.mark.parametrize(("setting", "message"), [("dx=2", "Set angle"), ("angle=1e40", "within")])
def test_predict_refuses_a_motion_that_it_cannot_apply(run, tmp_path, capsys, setting, message):
    inputs = str(run.parent / "images.npz")
    assert main(["predict", str(run), inputs, f"--output={tmp_path}/o.csv", "--set", setting]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_export_takes_an_angle_for_each_image(run):
    model = tf_caps.load(run)
    serving, angle = FAMILY.serving(model), np.float32([-60, 0, 25])
    assert {name: spec.shape.rank for name, spec in serving.inputs.items()} == {
        "images": 4,
        "angle": 1,
    }
    images = random_images(model, 3)
    expected = model({"images": images, "transforms": angle})["output"]
    np.testing.assert_array_equal(serving.predict(images=images, angle=angle)["output"], expected)


def test_the_manual_explains_every_setting_and_score(run):
    text = (Path(__file__).parents[3] / "docs/transforming-ae.md").read_text(encoding="utf-8")
    keys = [field.name for field in fields(TransformingConfig)]
    keys += json.loads((run / "metrics.json").read_text())
    assert [key for key in keys if f"`{key}`" not in text] == []
