"""From a folder of pictures to named, sorted files, on a backbone with made-up weights."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from support.backbones import write_dinov2
from support.image_files import noise, write_image
from support.runs import contents

import tf_caps
from tf_caps.backbones.store import FeatureStore
from tf_caps.errors import UsageError
from tf_caps.serving import export
from tf_caps.tasks import name, predict
from tf_caps.tasks.file_names import safe_name
from tf_caps.tasks.gallery import near_duplicates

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
def run(trained):
    yield trained
    (trained.path / "names.csv").unlink(missing_ok=True)


def test_it_counts_the_kinds_learns_them_and_says_so(run):
    assert run.record.config.num_clusters == 3 and run.metrics["lin_match"] == 1
    page = (run.path / "report.html").read_text()
    assert page.index("This run worked.") < page.index("were trained") and "cluster_count" in page


def test_named_files_are_sorted_embedded_and_shown(run):
    shutil.copytree(run.record.config.data, "in")
    shutil.copy("in/red/0.png", "in/red/twin.png")
    write_image(Path("in/red/<i>odd.png"), noise(20, 20, 3))
    before = contents(Path("in"))
    assert sorted(name(run, run.record.config.data)["name"]) == sorted(COLOURS)
    for _ in range(2):
        predict(run, ["in"], "a.csv", folders="out", embeddings="a.npy", gallery="a.html")

    table, model = pd.read_csv("a.csv"), tf_caps.load(run)
    assert contents(Path("in")) == before and sorted(
        map(Path.read_bytes, Path("out").glob("*/*.png"))
    ) == sorted(before.values())
    assert Path("out/blue %3Cb%3E/7.png").read_bytes() == Path("in/blue <b>/7.png").read_bytes()
    assert set(table["name"]) == {"red", "'=green", "blue <b>"}
    assert table["file"][table["novelty"].idxmax()] == "in/red/<i>odd.png"
    row = table.index[table["file"] == "in/red/4.png"][0]
    np.testing.assert_allclose(
        np.load("a.npy")[row], model.embed([picture("red", 4)])[0], atol=1e-3
    )
    assert np.load("a.npy").shape == (92, 384)

    page = Path("a.html").read_text()
    data = json.loads(re.search('application/json">(.*?)</script>', page)[1])
    assert "<i>" not in page and [item[0] for item in data["items"]] == table["file"].tolist()
    assert [table["file"][group].tolist() for group in data["duplicates"]] == [
        ["in/red/0.png", "in/red/twin.png"]
    ]


def test_edited_names_are_used_kept_and_lead_nowhere_else(run):
    name(run, run.record.config.data)
    file = run.path / "names.csv"
    file.write_text("Cluster;Name\r\n0;../up\r\n1;../up\r\n2;../up\r\n")
    with pytest.raises(UsageError, match="--overwrite"):
        name(run, run.record.config.data)
    predict(run, [run.record.config.data], "a.csv", folders="deep/out")
    assert [path.name for path in Path("deep").iterdir()] == ["out"]
    assert (
        len(list(Path("deep/out/%2E.%2Fup").glob("*.png"))) == 90
    )  # thirty names, three times each
    file.write_text("cluster,name\n3,cat")
    with pytest.raises(UsageError, match="cluster 3"):
        tf_caps.load(run)


def test_arrays_the_export_and_an_empty_batch_agree_on_the_names(run):
    name(run, run.record.config.data)
    pictures, model = np.stack([picture(kind, 300) for kind in COLOURS]), tf_caps.load(run)
    assert model.explain(pictures)["name"].tolist() == list(COLOURS)
    assert model.cluster(pictures[:0]).shape == (0,)
    served = tf.saved_model.load(str(export(run, "served"))).signatures["serving_clusters"]
    answers = served(images=pictures / np.float32(255))["name"].numpy()
    assert [each.decode() for each in answers] == list(COLOURS)


def test_features_are_computed_once_and_a_damaged_store_costs_only_time(run, monkeypatch, caplog):
    store, pictures = FeatureStore(tf_caps.load(run).backbone), noise(3, 28, 28, 3, seed=5)
    first = store.features(pictures)
    with monkeypatch.context() as patch:
        patch.setattr(store, "_describe", None)
        np.testing.assert_array_equal(store.features(pictures[::-1]), first[::-1])
    monkeypatch.setenv("TF_CAPS_CACHE", ".")
    Path("features.sqlite").write_text("no database" * 100)
    np.testing.assert_array_equal(store.features(pictures), first)
    assert "Features are not kept" in caplog.text


def test_the_gallery_in_a_browser(run):
    browsing = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    name(run, run.record.config.data)
    predict(run, [run.record.config.data], "a.csv", gallery="a.html")
    with browsing.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(offline=True)
        page.goto(Path("a.html").absolute().as_uri())
        assert page.locator("h2").all_inner_texts() == ["=green 30", "blue <b> 30", "red 30"]
        assert (
            page.locator("img").first.evaluate("i => i.decode().then(() => i.naturalWidth)") == 24
        )
        page.select_option("#cluster", "red")
        page.fill("#search", "/2")
        page.select_option("#view", "odd")
        assert page.locator("figure").count() == 11


@pytest.mark.parametrize("text", ["..", "/etc", "a\\..\\b", "C:x", "nul", ".git", "é" * 300])
def test_a_name_is_one_plain_step_of_a_path(text):
    step = safe_name(text)
    assert re.fullmatch(r"[^./\\:][^/\\:]*", step) and step != "nul" and len(step.encode()) < 200


def test_duplicates_are_found_across_blocks():
    sketches = np.random.default_rng(0).normal(size=(4500, 64))
    sketches[[300, 4400]], sketches[4499] = sketches[2], sketches[4200]
    unit = sketches / np.linalg.norm(sketches, axis=1, keepdims=True)
    assert near_duplicates(unit) == [[2, 300, 4400], [4200, 4499]]
