"""Sorts a flat folder of photographs with oddities among them, as a user would, and scores that."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
from PIL import Image

import tf_caps
from experiments.table import markdown
from tf_caps.data import load_images
from tf_caps.tasks import name, predict

_EXAMPLES, _ODDITIES_OF_A_KIND, _ODDEST = 5, 3, 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="labelled photographs, as for train.py")
    parser.add_argument("folder", type=Path, help="a new folder, which keeps all that is made")
    parser.add_argument("--kinds", nargs="+", default=["automobile", "dog", "horse", "ship"])
    parser.add_argument("--stranger", default="frog", help="the class of the other subject")
    parser.add_argument("--count", type=int, default=300, help="of each kind")
    options = parser.parse_args()
    if (folder := options.folder).exists():
        parser.error(f"{folder} exists already.")
    data = load_images(options.data)

    def of_class(kind: str, count: int) -> np.ndarray:
        rows = np.flatnonzero(data.train.labels == (data.class_names or ()).index(kind))
        return np.rint(255 * data.train.read(rows[-count:])).astype("uint8")

    pictures = [(kind, each) for kind in options.kinds for each in of_class(kind, options.count)]
    pictures += [
        ("odd", each) for each in _oddities(of_class(options.stranger, _ODDITIES_OF_A_KIND))
    ]
    truth: dict[str, str] = {}
    for number, (kind, pixels) in zip(
        np.random.default_rng(0).permutation(len(pictures)), pictures, strict=True
    ):
        is_example = kind != "odd" and list(truth.values()).count(kind) < _EXAMPLES
        truth[f"{number}.png"] = kind
        for place in ["flat", *[f"examples/{kind}"] * is_example]:
            (folder / place).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / place / f"{number}.png")

    rows = []
    with tempfile.TemporaryDirectory() as os.environ["TF_CAPS_CACHE"]:  # no feature is known yet
        for count in ("auto", "10"):
            rows.append([count, *_sorted(folder, count, pd.Series(truth))])
    print(markdown(["num_clusters", "clusters", "right folder", "oddities found", "seconds"], rows))


def _sorted(folder: Path, count: str, truth: pd.Series) -> list[float]:
    start, home = time.monotonic(), folder / count
    settings = {"data": folder / "flat", "num_clusters": count if count == "auto" else int(count)}
    tf_caps.train("scae", settings, preset="photos", run_dir=home / "run")
    clusters = len(name(home / "run", folder / "examples"))
    predict(
        home / "run",
        [folder / "flat"],
        home / "table.csv",
        folders=home / "sorted",
        gallery=home / "gallery.html",
    )
    places = pd.Series({file.name: file.parent.name for file in home.glob("sorted/*/*")})
    oddest = pd.read_csv(home / "table.csv").nlargest(_ODDEST, "novelty")["file"]
    found = sum(truth[Path(file).name] == "odd" for file in oddest)
    right = (places[truth.index] == truth)[truth != "odd"].mean()
    return [clusters, right, found, round(time.monotonic() - start)]


def _oddities(strangers: np.ndarray) -> Iterator[np.ndarray]:
    """Blanks, noise, scanned pages and another subject."""
    page = skimage.data.page()
    for number, stranger in enumerate(strangers):
        yield np.full_like(stranger, 127 * number)
        yield np.random.default_rng(number).integers(0, 256, stranger.shape, "uint8")
        yield page[:, 90 * number :][:, : len(page)]
        yield stranger
