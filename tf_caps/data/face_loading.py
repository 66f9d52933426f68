"""From a name or a path to square faces and their labels."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tf_caps.data import files, loading, toy_faces
from tf_caps.data.faces import FaceData, Faces
from tf_caps.data.parts import EncodedPart, Opener
from tf_caps.data.split import SPLIT_NAMES, Split
from tf_caps.errors import UsageError


def load_faces(
    source: str,
    size: int,
    label_names: Sequence[str] = (),
    skip_unreadable: bool = False,
    *,
    fold: int = 0,
) -> FaceData:
    """Loads labelled faces as `size` x `size` RGB, in fixed train, validation and test splits."""
    if source == toy_faces.NAME:
        known, splits = toy_faces.ATTRIBUTES, toy_faces.make(size)
    else:
        known, splits = _read_celeba(Path(source), size, skip_unreadable)
    columns = [_find(name, known) for name in label_names or known]
    chosen = [Faces(splits[s].images, splits[s].labels[:, columns]) for s in SPLIT_NAMES]
    names = tuple(known[i] for i in columns)
    return FaceData(source, names, chosen[0], chosen[1], chosen[2], source == toy_faces.NAME)


def load_unlabelled_faces(source: str, size: int, skip_unreadable: bool = False) -> Split:
    """Every image of a folder or zip of aligned faces, cropped as `load_faces` crops."""
    part = _Squared(files.list_images(Path(source)))
    return loading.store([part], (size, size, 3), skip_unreadable, False)[0]


def _find(name: str, known: Sequence[str]) -> int:
    keys = [other.lower() for other in known]
    key = name.lower().replace(" ", "_")
    if key not in keys:
        nearest = known[keys.index(difflib.get_close_matches(key, keys, 1, 0)[0])]
        raise UsageError(f"There is no label {name}. Did you mean {nearest}?")
    return keys.index(key)


def _read_celeba(
    folder: Path, size: int, skip_unreadable: bool
) -> tuple[tuple[str, ...], dict[str, Faces]]:
    table = pd.read_csv(folder / "list_attr_celeba.txt", sep=r"\s+", skiprows=1)
    parts = pd.read_csv(folder / "list_eval_partition.txt", sep=r"\s+", header=None, index_col=0)
    images = load_unlabelled_faces(str(folder / "img_align_celeba.zip"), size, skip_unreadable)
    names = [Path(name).name for name in images.names]
    faces = Faces(images, (table.loc[names].to_numpy() > 0).astype(np.int8))
    codes = parts.loc[names, 1].to_numpy()
    splits = {name: faces.subset(np.flatnonzero(codes == i)) for i, name in enumerate(SPLIT_NAMES)}
    return tuple(table.columns), splits


class _Squared(EncodedPart):
    def __init__(self, part: EncodedPart) -> None:
        self._part, self.names, self.labels = part, part.names, part.labels

    def openers(self) -> Iterator[Opener]:
        import functools

        return (functools.partial(_middle_square, opener) for opener in self._part.openers())


def _middle_square(opener: Opener) -> Image.Image:
    picture = opener()
    side = min(picture.size)
    left, top = (picture.width - side) // 2, (picture.height - side) // 2
    return picture.crop((left, top, left + side, top + side))
