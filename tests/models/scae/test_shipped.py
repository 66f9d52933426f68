"""`scae-mnist` works at once, and is the model that the manual describes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage
from support.figures import MEDIA, on_paper
from support.runs import start_python

from tf_caps.data import load_images
from tf_caps.runs import Run
from tf_caps.tasks import evaluate, predict


def documented_digits():
    page = (Path(__file__).parents[3] / "docs/scae.md").read_text()
    (row,) = re.findall(r"^\| digit \|(.*)", page, re.MULTILINE)
    return np.array(re.findall(r"\d", row), int)


@pytest.fixture(scope="module")
def digits():
    return load_images("mnist-5k").test.subset(np.arange(0, 1000, 10))


def share_right(folder, digits, **options):
    predict("scae-mnist", [folder], folder / "out.csv", **options)
    return np.mean(documented_digits()[pd.read_csv(folder / "out.csv").cluster] == digits.labels)


def test_its_clusters_keep_their_released_digits():
    assert documented_digits().tolist() == [5, 1, 6, 2, 3, 9, 7, 0, 8, 4]


def test_it_reads_large_dark_digits_on_light_paper_with_invert(digits, tmp_path):
    for number, image in enumerate(digits.read(np.arange(len(digits)))):
        scan = Image.fromarray(np.uint8(255 * (1 - image[..., 0]))).resize((90, 90))
        scan.convert("RGB").save(tmp_path / f"{number:03}.jpg")
    assert share_right(tmp_path, digits, invert=True) >= 0.97


def test_it_reads_photographs_with_no_flag_and_no_warning(digits, tmp_path, caplog):
    random = np.random.default_rng(0)
    for number, image in enumerate(digits.read(np.arange(len(digits)))):
        ink = ndimage.zoom(image[..., 0], random.uniform(1, 4), order=1)
        ink = np.pad(ink, random.integers(0, 80, (2, 2)))
        picture = on_paper(ink, random.choice(list(MEDIA)), number)
        Image.fromarray(picture).save(tmp_path / f"{number:03}.jpg")
    assert share_right(tmp_path, digits) >= 0.97
    assert "WARNING" not in caplog.text


def test_it_warns_of_pictures_that_hold_two_digits(digits, tmp_path, caplog):
    for number in range(5):
        pair = np.hstack(digits.read([10 * number, 10 * number + 50])[..., 0])
        Image.fromarray(on_paper(np.pad(pair, 10))).save(tmp_path / f"{number}.png")
    predict("scae-mnist", [tmp_path], tmp_path / "out.csv")
    assert "5 of 5 inputs, such as" in caplog.text
    assert "may hold several figures" in caplog.text


def test_it_is_under_five_megabytes():
    files = Run.open("scae-mnist").path.iterdir()
    assert sum(file.stat().st_size for file in files) < 5e6


def test_keras_loads_it_in_a_process_that_imports_only_the_package():
    code = "import sys, keras, tf_caps.models.scae; keras.saving.load_model(sys.argv[1])"
    process = start_python("-c", code, Run.open("scae-mnist").path / "model.keras")
    output = process.communicate()[0]
    assert process.returncode == 0, output


@pytest.mark.real_data
def test_it_scores_what_it_says(real_data):
    stored = Run.open("scae-mnist").metrics["lin_match"]
    assert evaluate("scae-mnist", real_data / "mnist")["lin_match"] == pytest.approx(
        stored, abs=5e-4
    )
