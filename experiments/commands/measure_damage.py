"""Scores a gcae beside an SCAE on distorted and damaged digits, then its angle and novelty."""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import tf_caps
from experiments import photographs
from experiments.damage import DAMAGE
from experiments.table import markdown
from tf_caps.data import Split, load_images
from tf_caps.data.images.loading import input_parts, read_pictures
from tf_caps.evaluation.clustering import contingency, match_clusters
from tf_caps.models.gcae import viewing
from tf_caps.models.inference import sample

Sorter = Callable[[list[np.ndarray]], np.ndarray]

_MAKERS = {"as they are": photographs.as_it_is, "affNIST-like": photographs.distorted} | DAMAGE
_MATCHED_ON, _TURN = 500, 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gcae", default="gcae-mnist", help="a run")
    parser.add_argument("--scae", default="scae-mnist", help="a run")
    parser.add_argument("--data", default="mnist", help="labelled digits, as for train.py")
    parser.add_argument("--others", help="pictures of things that are not digits")
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--count", type=int, default=2000, help="the most digits to score")
    options = parser.parse_args()

    gcae, data = tf_caps.load(options.gcae), load_images(options.data)
    digits = sample(data.split(options.split), options.count)
    sorters = _sorters(gcae, tf_caps.load(options.scae))
    rows = accuracies(list(sorters.values()), sample(data.train, _MATCHED_ON), digits)
    print(markdown(["digits", *sorters], list(rows)), end="\n\n")

    padded = np.pad(_pictures(digits, photographs.as_it_is), [(0, 0), (6, 6), (6, 6), (0, 0)])
    turned = ndimage.rotate(padded, _TURN, (1, 2), reshape=False, order=1)
    moves = _each(gcae, turned, "angle") - _each(gcae, padded, "angle")
    low, median, high = np.percentile(moves, [25, 50, 75])
    print(f"A turn of {_TURN} moves angle by {median:.1f} (quartiles {low:.1f} and {high:.1f}).")
    if options.others:
        others = [picture for _, picture in read_pictures(input_parts([options.others]), False)]
        others = others[:: -(-len(others) // options.count)]
        usual, odd = (_each(gcae, each, "novelty") for each in (padded, others))
        area = roc_auc_score(np.repeat([0, 1], [len(usual), len(odd)]), np.r_[usual, odd])
        print(f"novelty tells {len(odd)} others from the digits with an AUROC of {area:.4f}.")


def accuracies(sorters: list[Sorter], train: Split, digits: Split) -> Iterator[list[Any]]:
    """Clusters are matched to classes once, on training digits as they are."""
    plain, labels = _pictures(train, photographs.as_it_is), np.asarray(train.labels)
    found = (sort(plain) for sort in sorters)
    tables = (contingency(each, labels, (each.max() + 1, labels.max() + 1)) for each in found)
    classes = [dict(enumerate(match_clusters(table))) for table in tables]
    for name, make in _MAKERS.items():
        pictures = _pictures(digits, make)
        guesses = (map(own.get, sort(pictures)) for own, sort in zip(classes, sorters, strict=True))
        yield [name, *(float(np.mean(np.array(list(each)) == digits.labels)) for each in guesses)]


def _sorters(gcae: Any, scae: Any) -> dict[str, Sorter]:
    def by_encoder(pictures: list[np.ndarray]) -> np.ndarray:
        views = (seen[0] for _, seen in viewing.seen_batches(gcae.config, pictures))
        return np.concatenate([np.argmax(gcae.guesser.guess(each).logits, 1) for each in views])

    return {
        "gcae": lambda pictures: _each(gcae, pictures, "kind"),
        "not refined": lambda pictures: _each(gcae, pictures, "kind", 0),
        "its encoder alone": by_encoder,
        "SCAE": scae.cluster,
    }


def _each(gcae: Any, pictures: Any, field: str, refine_steps: int | None = None) -> np.ndarray:
    found = gcae.explain_each(pictures, refine_steps)
    return np.array([getattr(objects[0], field) if objects else -1 for objects in found])


def _pictures(digits: Split, make: photographs.Maker) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    each = digits.read(np.arange(len(digits)))[..., 0]
    return [np.asarray(make(digit, random))[..., None] for digit in each]
