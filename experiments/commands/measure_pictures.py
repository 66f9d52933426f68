"""Scores runs on digits that are moved, distorted or photographed, and how their frame follows."""

import argparse
import io
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

import tf_caps
from experiments import photographs
from experiments.table import markdown
from tf_caps.data import Split, load_images
from tf_caps.data.images.figures import Cut, as_batch
from tf_caps.evaluation.clustering import Labelled, matched_accuracy
from tf_caps.figure import Framing
from tf_caps.models.inference import sample
from tf_caps.models.scae import StackedCapsuleAutoencoder

_MATCHED_ON, _FOLLOWED = 5000, 500
_PAGE, _SIDE = 160, 56


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", help="SCAE runs that cut out their figures alike")
    parser.add_argument("--data", default="mnist", help="labelled digits, as for train.py")
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--count", type=int, default=10_000, help="the most digits to score")
    options = parser.parse_args()

    models = [tf_caps.load(run) for run in options.runs]
    framing, *others = {model.config.framing for model in models}
    if others or not framing:
        parser.error("The runs need ground=plain, and the same image_shape and deslant.")
    data = load_images(options.data)
    digits = sample(data.split(options.split), options.count)
    rows = accuracies(models, Cut(framing), sample(data.train, _MATCHED_ON), digits)
    print(markdown(["digits", *options.runs], list(rows)), end="\n\n")
    rows = frame_errors(framing, sample(digits, _FOLLOWED))
    print(markdown(["change", "median error", "share within a tenth"], list(rows)))


def accuracies(
    models: Sequence[StackedCapsuleAutoencoder], cut: Cut, train: Split, digits: Split
) -> Iterator[list[str]]:
    """Clusters are matched to classes once, on training digits as they are."""

    def views(images: Split, make: photographs.Maker) -> Split:
        random = np.random.default_rng(0)
        seen = [cut.picture(make(digit, random)) for digit in _each(images)]
        return Split.from_arrays(np.array(seen), images.labels)

    def clusters(model: StackedCapsuleAutoencoder, seen: Split) -> Labelled:
        return Labelled(model.answers(seen, ["cluster"])["cluster"], np.asarray(seen.labels))

    plain = views(train, photographs.as_it_is)
    known = [clusters(model, plain) for model in models]
    for name, make in photographs.MAKERS.items():
        seen = views(digits, make)
        scores = (
            matched_accuracy(matched, clusters(model, seen))
            for model, matched in zip(models, known, strict=True)
        )
        yield [name, *(f"{score:.4f}" for score in scores)]


def frame_errors(framing: Framing, digits: Split) -> Iterator[list[str]]:
    """A digit is shifted by 5 to 50 pixels, or scaled by 1.25 to 2 or its inverse, on one paper."""
    random = np.random.default_rng(0)
    errors: dict[str, list[float]] = {"shift": [], "scale": []}

    def frame(digit: np.ndarray, side: int, shift: np.ndarray, paper: int) -> np.ndarray:
        before = (_PAGE - side) // 2 + shift
        ink = np.pad(photographs.resized(digit, side), np.c_[before, _PAGE - side - before])
        file = photographs.on_paper(ink, side, np.random.default_rng(paper))
        return framing.isolate(as_batch(Image.open(io.BytesIO(file)))).frame[0].numpy()

    for paper, digit in enumerate(_each(digits)):
        angle, still = random.uniform(0, 2 * np.pi), np.zeros(2, int)
        shift = np.rint(random.uniform(5, 50) * np.array([np.sin(angle), np.cos(angle)]))
        side = round(_SIDE * random.uniform(1.25, 2) ** random.choice([-1, 1]))
        first = frame(digit, _SIDE, still, paper)
        moved = (frame(digit, _SIDE, shift.astype(int), paper) - first)[::-1, 2] * (_PAGE - 1) / 2
        grown = frame(digit, side, still, paper)[1, 1] / first[1, 1]
        errors["shift"].append(float(np.linalg.norm(moved - shift) / np.linalg.norm(shift)))
        errors["scale"].append(abs((grown - 1) / (side / _SIDE - 1) - 1))
    for name, each in errors.items():
        yield [name, f"{np.median(each):.3f}", f"{np.mean(np.less(each, 0.1)):.3f}"]


def _each(images: Split) -> np.ndarray:
    return images.read(np.arange(len(images)))[..., 0]
