"""`scae-mnist` works at once, and is the model that the manual describes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.runs import start_python

from tf_caps.data import load_images
from tf_caps.training import Run, evaluate, predict


def documented_digits():
    page = (Path(__file__).parents[3] / "docs/scae.md").read_text()
    (row,) = re.findall(r"^\| digit \|(.*)", page, re.MULTILINE)
    return np.array(re.findall(r"\d", row), int)


def test_it_reads_large_dark_digits_on_light_paper(tmp_path):
    digits = load_images("mnist-5k").test
    digits = digits.subset(np.arange(0, len(digits), 10))
    for number, image in enumerate(digits.read(np.arange(len(digits)))):
        scan = Image.fromarray(np.uint8(255 * (1 - image[..., 0]))).resize((90, 90))
        scan.convert("RGB").save(tmp_path / f"{number:03}.jpg")
    predict("scae-mnist", [tmp_path], tmp_path / "out.csv", invert=True)
    found = documented_digits()[pd.read_csv(tmp_path / "out.csv").cluster]
    assert np.mean(found == digits.labels) >= 0.97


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
