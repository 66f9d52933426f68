"""Scores a gcae on pairs of digits that lie on top of each other, beside blobs and k-means."""

import argparse
import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

import tf_caps
from experiments.scene_baselines import BlobsAndKMeans
from experiments.table import markdown
from tf_caps.data import Split, load_images
from tf_caps.data.scenes.pictures import Scenes
from tf_caps.evaluation.clustering import contingency, match_clusters
from tf_caps.models.inference import sample

_SHIFT, _MATCHED_ON = 4, 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", default="gcae-mnist")
    parser.add_argument("--data", default="mnist", help="labelled digits, as for train.py")
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--count", type=int, default=1000, help="of pairs")
    options = parser.parse_args()

    model, data = tf_caps.load(options.run), load_images(options.data)
    train = sample(data.train, _MATCHED_ON)
    singles = (255 * train.read(np.arange(len(train)))[..., 0]).astype("uint8")
    pictures, labels = overlapping(data.split(options.split), options.count)
    baseline = BlobsAndKMeans(replace(model.config, ink="light"), _scenes(singles))

    def by_capsules(pixels: np.ndarray, most: int) -> list[list[int]]:
        return [[each.kind for each in found] for found in model.explain(pixels, max_objects=most)]

    def by_blobs(pixels: np.ndarray, most: int) -> list[list[int]]:
        found, names = baseline(_scenes(pixels))
        by_file = found.sort_values("height", ascending=False).groupby("file")["cluster"].agg(list)
        return [by_file.get(name, [])[:most] for name in names]

    rows = []
    for name, find in (("gcae", by_capsules), ("blobs and k-means", by_blobs)):
        clusters = np.array([(each or [0])[0] for each in find(singles, 1)])
        shape = (model.config.num_clusters, labels.max() + 1)
        classes = match_clusters(contingency(clusters, np.asarray(train.labels), shape))
        rows.append([name, *shares_right([classes[each] for each in find(pictures, 2)], labels)])
    print(markdown(["method", "digits", "pairs"], rows))


def overlapping(digits: Split, count: int) -> tuple[np.ndarray, np.ndarray]:
    """uint8 [count,36,36] and labels [count,2]: two classes, each shifted by up to 4, and added."""
    random, labels = np.random.default_rng(0), np.asarray(digits.labels)
    first = random.integers(len(labels), size=count)
    rows = np.array([(row, random.choice(np.flatnonzero(labels != labels[row]))) for row in first])
    pictures = []
    for pair in rows:
        shifts = random.integers(2 * _SHIFT + 1, size=(2, 2))
        both = zip(digits.read(pair)[..., 0], shifts, strict=True)
        pictures.append(sum(np.pad(digit, np.c_[at, 2 * _SHIFT - at]) for digit, at in both))
    return (255 * np.array(pictures).clip(0, 1)).astype("uint8"), labels[rows]


def shares_right(guesses: Sequence[np.ndarray], labels: np.ndarray) -> tuple[float, float]:
    """Of the digits, and of the pairs."""
    right = np.array([np.isin(true, found) for true, found in zip(labels, guesses, strict=True)])
    return float(right.mean()), float(right.all(1).mean())


def _scenes(pixels: np.ndarray) -> Scenes:
    openers = [functools.partial(Image.fromarray, each) for each in pixels]
    return Scenes(list(map(str, range(len(pixels)))), openers)
