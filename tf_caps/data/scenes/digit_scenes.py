"""`digit-scenes`: synthetic scenes of up to four real digits, which may touch."""

import functools

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage

from tf_caps.data.images.loading import load_images
from tf_caps.data.scenes.pictures import BOX_COLUMNS, Scenes, SceneSet

NAME = "digit-scenes"

_SIDE, _MOST = 64, 4
_COUNTS = {"train": 1800, "validation": 200, "test": 400}
# The most that two boxes may share, of the smaller one's area.
_OVERLAP = 0.2


def digit_scenes() -> SceneSet:
    """Each split takes its digits from the same split of `mnist-5k`."""
    digits, splits, rows = load_images("mnist-5k"), {}, []
    for seed, (split, count) in enumerate(_COUNTS.items()):
        random, own = np.random.default_rng(seed), digits.split(split)
        names, openers = [f"{NAME}/{split}[{n}]" for n in range(count)], []
        for name in names:
            chosen = random.integers(len(own), size=random.integers(_MOST + 1))
            scene, boxes = _laid_out(np.rint(255 * own.read(chosen)[..., 0]), random)
            openers.append(functools.partial(Image.fromarray, scene))
            labels = np.asarray(own.labels)[chosen]
            rows += [
                (name, str(label), *box, False) for label, box in zip(labels, boxes, strict=True)
            ]
        splits[split] = Scenes(names, openers)
    table = pd.DataFrame(rows, columns=BOX_COLUMNS)
    return SceneSet(NAME, splits["train"], splits["validation"], splits["test"], table)


def _laid_out(digits: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    inks = [
        digit[ndimage.find_objects((digit > 25).astype(int))[0]].astype("uint8") for digit in digits
    ]
    sizes = np.array([ink.shape[::-1] for ink in inks], int).reshape(-1, 2)
    while True:
        starts = random.integers(0, _SIDE - sizes + 1)
        common = np.minimum(*np.broadcast_arrays(starts + sizes, (starts + sizes)[:, None]))
        common = np.maximum(common - np.maximum(starts, starts[:, None]), 0).prod(2)
        if np.all(np.triu(common, 1) <= _OVERLAP * np.minimum.outer(*[sizes.prod(1)] * 2)):
            break
    scene = np.zeros((_SIDE, _SIDE), "uint8")
    for ink, (x, y), (width, height) in zip(inks, starts, sizes, strict=True):
        place = scene[y : y + height, x : x + width]
        np.maximum(place, ink, out=place)
    return scene, np.hstack([starts, sizes])
