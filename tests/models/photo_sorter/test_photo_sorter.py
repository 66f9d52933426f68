"""From a folder of pictures to named, sorted files, on a backbone with made-up weights."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from support.backbones import write_dinov2
from support.image_files import noise, write_image

import tf_caps
from tf_caps.data.reading import Reading
from tf_caps.errors import UsageError
from tf_caps.models.photo_sorter import PhotoSorterConfig
from tf_caps.serving import export
from tf_caps.tasks import name, predict
from tf_caps.training.request import Request

COLOURS = {"red": (160, 0, 0), "=green": (0, 160, 0), "blue <b>": (0, 0, 160)}


def picture(kind, seed):
    return noise(20 + seed % 3, 24, 3, seed=seed) // 4 + np.uint8(COLOURS[kind])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    home = tmp_path_factory.mktemp("photos")
    for number, kind in enumerate(COLOURS):
        for seed in range(30):
            write_image(home / "in" / kind / f"{seed}.png", picture(kind, 30 * number + seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TF_CAPS_CACHE", str(home))
        settings = {"data": home / "in", "max_side": 28, "steps": 20, "num_clusters": "auto"}
        settings["pretrained"] = write_dinov2(home)
        run = tf_caps.train("scae", settings, preset="photos", run_dir=home / "run")
        (home / "model.safetensors").unlink()  # a finished run needs none
        yield run


@pytest.fixture
def run(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield trained
    (trained.path / "names.csv").unlink(missing_ok=True)


def test_it_counts_the_kinds_learns_them_and_says_so(run):
    assert run.record.config.num_clusters == 3 and run.metrics["lin_match"] == 1
    page = (run.path / "report.html").read_text()
    assert page.index("This run worked.") < page.index("were trained") and "cluster_count" in page


def test_files_are_embedded_as_arrays_are_and_noise_is_the_oddest(run):
    write_image(Path("in/odd.png"), noise(20, 20, 3))
    write_image(Path("in/red.png"), picture("red", 4))
    predict(run, ["in"], "a.csv", embeddings="a.npy")
    odd, red = pd.read_csv("a.csv")["novelty"]
    assert odd > 1 > red
    expected = tf_caps.load(run).embed([picture("red", 4)])[0]
    np.testing.assert_allclose(np.load("a.npy")[1], expected, atol=1e-3)


def test_arrays_the_export_and_an_empty_batch_agree_on_the_names(run):
    name(run, run.record.config.data)
    pictures, model = np.stack([picture(kind, 300) for kind in COLOURS]), tf_caps.load(run)
    assert model.explain(pictures)["name"].tolist() == list(COLOURS)
    assert model.cluster(pictures[:0]).shape == (0,)
    served = tf.saved_model.load(str(export(run, "served"))).signatures["serving_clusters"]
    answers = served(images=pictures / np.float32(255))["name"].numpy()
    assert [each.decode() for each in answers] == list(COLOURS)


def test_a_backbone_or_a_stored_config_selects_it_and_the_keys_of_scae_are_refused(run):
    chosen = Request("scae", None, {"backbone": "resnet18"}, {}).new_record().config
    assert chosen == PhotoSorterConfig(backbone="resnet18")
    assert (
        Request("scae", run.path / "config.json", {}, {}).new_record().config == run.record.config
    )
    with pytest.raises(UsageError, match="num_parts"):
        Request("scae", None, {"num_parts": 3}, {"preset": "photos"}).new_record()


def test_the_manual_explains_each_of_its_own_settings():
    page = (Path(__file__).parents[3] / "docs/photo-sorter.md").read_text()
    own = {each.name for each in fields(PhotoSorterConfig)} - {
        each.name for each in fields(Reading)
    }
    assert [key for key in own if f"`{key}`" not in page] == []
