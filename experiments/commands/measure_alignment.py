"""Prints where the face finder puts CelebA's landmarks, and how well it restores CelebA's crop."""

import argparse
import cmath
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from tf_caps.data.images import sources
from tf_caps.photos import alignment
from tf_caps.photos.alignment import CELEBA_SIDE, Square
from tf_caps.photos.face_finder import face_finder

LAST_TRAINING_IMAGE = 162_770  # in CelebA's official partition
CANVAS = (800, 600)
CENTRES = (np.arange(10) + 0.5) / 10
GRID = (CENTRES + 1j * CENTRES[:, None]).ravel()  # the points of the crop whose error is averaged

Case = tuple[Image.Image, Square]  # a photo, and where CelebA's own crop lies in it


def training_faces(source: Path) -> Iterator[Case]:
    (part,) = sources.read_input(str(source))
    for name, opener in zip(part.names, part.openers(), strict=True):
        if int(Path(name).stem) <= LAST_TRAINING_IMAGE:
            photo = opener()
            yield photo, alignment.centre_square(photo)


def moved(case: Case, rng: np.random.Generator) -> Case:
    """Turned by up to 30 degrees, scaled by 0.5 to 2 and put somewhere on a black canvas."""
    photo, crop = case
    factor = cmath.rect(2 ** rng.uniform(-1, 1), np.radians(rng.uniform(-30, 30)))
    centre = complex(*(rng.uniform(0.35, 0.65, 2) * CANVAS))
    shift = centre - factor * complex(*photo.size) / 2
    canvas = alignment.warp(photo, CANVAS, -shift / factor, 1 / factor, Image.Resampling.BICUBIC)
    return canvas, Square(factor * crop.corner + shift, factor * crop.edge)


def landmarks_in_crop(cases: list[Case]) -> np.ndarray:
    """[n,5] as fractions of CelebA's own crop; NaN where no face was found."""
    found = np.full((len(cases), 5), np.nan, complex)
    for row, (photo, crop) in enumerate(cases):
        if faces := face_finder().find(photo):
            found[row] = (faces[0] - crop.corner) / crop.edge
    return found


def grids(landmarks: np.ndarray) -> np.ndarray:
    """Where each face's alignment puts the points of GRID, [n,100]."""
    missing = np.full(len(GRID), np.nan)
    return np.array(
        [
            missing if np.isnan(face).any() else alignment.square_around(face).locate(GRID)
            for face in landmarks
        ]
    )


def print_errors(title: str, actual: np.ndarray, expected: np.ndarray) -> None:
    errors = CELEBA_SIDE * np.abs(actual - expected).mean(axis=1)
    median, high, worst = np.nanquantile(errors, [0.5, 0.9, 1])
    print(
        f"{title}: found {np.isfinite(errors).sum()} of {len(errors)}; error in pixels of "
        f"{CELEBA_SIDE}: median {median:.1f}, 90th percentile {high:.1f}, worst {worst:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="img_align_celeba, as a folder or a zip")
    parser.add_argument("--faces", type=int, default=100, help="for the means, and for the errors")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    faces = training_faces(args.images)
    means = np.nanmean(landmarks_in_crop(list(itertools.islice(faces, args.faces))), axis=0)
    print("Mean landmarks:", np.round(CELEBA_SIDE * means, 1))

    others = list(itertools.islice(faces, args.faces))
    rng = np.random.default_rng(args.seed)
    still = grids(landmarks_in_crop(others))
    after_moving = grids(landmarks_in_crop([moved(case, rng) for case in others]))
    print_errors("As it is, against CelebA's crop", still, GRID)
    print_errors("Moved, against CelebA's crop", after_moving, GRID)
    print_errors("Moved, against the crop found before moving", after_moving, still)
