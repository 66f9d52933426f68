"""Tiny labelled pictures that stand in for faces."""

import numpy as np
import pandas as pd
from support.image_files import write_image

from tf_caps.data import Faces, Split

#: The first two are rivals. The last would be markup in HTML and a formula in a spreadsheet.
NAMES = ("Bald", "Bangs", "=<b>")


def banded(count, seed=0, side=32):
    """Faces whose three horizontal bands are bright where their labels are 1."""
    random = np.random.default_rng(seed)
    hair = random.integers(3, size=count)
    labels = np.column_stack([hair == 0, hair == 1, random.random(count) < 0.5]).astype(np.int8)
    rows = labels[:, np.arange(side) * 3 // side]
    pixels = (
        40 + 150 * rows[:, :, None, None].astype(int) + random.integers(0, 30, (count, 1, side, 3))
    )
    return Faces(Split.from_arrays(pixels.astype(np.uint8)), labels)


def band_levels(images):
    """How bright each band is [n,3], from 0 to 1, read without any network."""
    bands = np.array_split(np.asarray(images).mean(axis=(2, 3)), 3, axis=1)
    return (255 * np.column_stack([band.mean(1) for band in bands]) - 55) / 150


def arrays(faces):
    return faces.images.read(np.arange(len(faces))), faces.labels


def write_faces(folder, faces):
    """A user's folder: 000.png, 001.png, ... and labels.csv."""
    images, labels = arrays(faces)
    files = [f"{row:03}.png" for row in range(len(faces))]
    for file, image in zip(files, images, strict=True):
        write_image(folder / file, np.rint(255 * image).astype(np.uint8))
    table = pd.DataFrame(labels, index=pd.Index(files, name="file"), columns=NAMES)
    table.to_csv(folder / "labels.csv")
    return folder
