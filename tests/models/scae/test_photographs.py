"""From a folder of photographs, with no setting about them, to answers that agree everywhere."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image
from support.figures import drawn, on_paper, write_photographs
from support.runs import TINY_SCAE

from tf_caps.figure import Framing
from tf_caps.serving import export
from tf_caps.tasks import predict
from tf_caps.training import train

SMALL = TINY_SCAE | {"batch_size": 32, "num_parts": 4, "code_width": 16, "learning_rate": 3e-3}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photographs")
    data = write_photographs(folder / "data", 120)
    curriculum = {"mine_at": (0,), "restart_at": (0.3,), "likelihood_stride": 1, "steps": 300}
    settings = SMALL | curriculum | {"data": data, "max_side": 14}
    return train("scae", settings, run_dir=folder / "run")


@pytest.fixture(scope="module")
def model(run):
    return run.load_model()


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write_photographs(tmp_path_factory.mktemp("unseen"), 21, seed=1)


def predicted(run, inputs, folder, **options):
    predict(run.path, inputs, folder / "out.csv", **options)
    return pd.read_csv(folder / "out.csv")


def test_they_are_sorted_and_the_run_remembers_their_ground(run):
    assert run.metrics["lin_match"] > 0.95
    assert (run.record.config.ground, run.record.config.image_shape) == ("plain", (14, 14, 1))
    assert run.metrics["reconstruction_mse"] < run.metrics["mean_image_mse"] / 2
    assert "What the model saw" in (run.path / "report.html").read_text()
    assert len(list((run.path / "figures").glob("*.png"))) == 10


@pytest.mark.slow
def test_predict_python_and_the_export_see_the_same_picture(run, model, unseen, tmp_path, caplog):
    table = predicted(run, [unseen], tmp_path)
    assert "WARNING" not in caplog.text
    pd.testing.assert_frame_equal(predicted(run, [unseen], tmp_path, invert=True), table)

    served = tf.saved_model.load(export(run.path, tmp_path / "served")).signatures
    files = tf.constant([Path(name).read_bytes() for name in table.file])
    from_files = served["serving_bytes"](image_bytes=files)
    for row in table.itertuples():
        picture = np.asarray(Image.open(row.file))[None] / np.float32(255)
        expected = model(picture)
        from_pixels = served["serving_default"](images=tf.constant(picture))
        for name, value in expected.items():
            for found in (from_files[name][row.Index], from_pixels[name][0]):
                np.testing.assert_allclose(found, value[0], 2e-3, 2e-3, err_msg=name)
        for name in ("cluster", "log_likelihood", "confidence", "novelty"):
            assert getattr(row, name) == pytest.approx(float(expected[name][0]), 2e-3, 2e-3)


def test_image_poses_put_the_parts_on_the_figure_wherever_it_is(model):
    centres = np.array([(30, 35), (55, 90)])
    pictures = np.stack([on_paper(drawn("ring", (90, 120), centre)) for centre in centres]) / 255
    outputs = {name: value.numpy() for name, value in model(pictures).items()}
    square = np.concatenate([outputs["part_poses"], np.tile([0, 0, 1], (2, 4, 1, 1))], 2)
    np.testing.assert_allclose(
        outputs["image_poses"], outputs["frame"][:, None] @ square, atol=1e-5
    )
    places = (outputs["image_poses"][..., ::-1, 2] + 1) / 2 * [89, 119]
    np.testing.assert_allclose(places[1] - places[0], [centres[1] - centres[0]] * 4, atol=2)


@pytest.mark.slow
def test_fit_trains_on_the_figures(build):
    pictures = np.float32([on_paper(drawn(kind)) for kind in ("ring", "cross")]) / 255
    views, losses = Framing((12, 12, 1)).view(pictures), []
    for ground, images in (("plain", pictures), ("scene", views)):
        model = build("quick", ground=ground)
        model.compile()
        losses.append(model.fit(images, shuffle=False, verbose=0).history["loss"])
    np.testing.assert_allclose(*losses, rtol=1e-4)


def test_unseen_ones_are_sorted_and_a_blank_page_has_no_cluster(
    run, model, unseen, tmp_path, caplog
):
    Image.fromarray(on_paper(np.zeros((80, 80)))).save(tmp_path / "empty.jpg")
    table = predicted(run, [unseen, tmp_path / "empty.jpg"], tmp_path)
    presences = [f"presence_{capsule}" for capsule in range(6)]
    assert list(table)[:-3] == ["file", "cluster", "log_likelihood", *presences]
    assert list(table)[-3:] == ["name", "confidence", "novelty"]
    kinds = [Path(file).parent.name for file in table.file[:-1]]
    assert pd.crosstab(table.cluster[:-1], kinds).max(axis=1).tolist() == [7, 7, 7]
    assert "empty.jpg is blank" in caplog.text
    assert table.cluster.isna().tolist() == [False] * 21 + [True]
    assert model(on_paper(np.zeros((80, 80)))[None])["cluster"] == -1
    assert table.novelty.iloc[-1] > max(1, table.novelty[:-1].max())


def test_scenes_are_called_guesses_for_their_ground(run, tmp_path, caplog):
    tiles = np.random.default_rng(0).random((8, 6, 6)) > 0.5
    np.savez(tmp_path / "tiles.npz", x=np.kron(tiles, np.ones((8, 8))))
    predicted(run, [tmp_path / "tiles.npz"], tmp_path)
    assert "are unlike the training images" in caplog.text
    assert "The ground is not plain" in caplog.text


def test_inputs_of_one_kind_are_said_to_crowd(run, unseen, tmp_path, caplog):
    copies = [shutil.copytree(unseen / "ring", tmp_path / str(number)) for number in range(3)]
    (cluster,) = predicted(run, copies, tmp_path).cluster.unique()
    assert f"21 of 21 inputs fall in one cluster, {cluster}. They may all be" in caplog.text
