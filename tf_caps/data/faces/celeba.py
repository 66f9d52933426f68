"""CelebA (Liu et al., 2015) in its own files, whole or in part."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tf_caps.data.faces.face_files import Contents, Listing, stem
from tf_caps.data.split import SPLIT_NAMES
from tf_caps.data.tables import label_table, labels
from tf_caps.data.tables.label_table import LabelTable
from tf_caps.errors import UsageError

_ATTRIBUTES = "list_attr_celeba"
_PARTITION = "list_eval_partition"
_ALIGNED = "img_align_celeba"
_UNALIGNED = "img_celeba"
_FIRST_HELD_OUT = (162_771, 182_638)  # the official validation and test parts start here


def matches(contents: Contents) -> bool:
    """Whether CelebA's list of attributes is there."""
    return _find_list(contents, _ATTRIBUTES) is not None


def is_partition(path: str) -> bool:
    """Whether `path` is the list that says which split each image is in."""
    return stem(path) == _PARTITION


def read(contents: Contents, wanted: Sequence[str]) -> Listing:
    """The listed images that are present, in the official partition."""
    _keep_aligned(contents)
    table = _read_list(contents, _ATTRIBUTES)
    label_names, values = labels.decode(table.cells, wanted, str(contents.source))
    paths = contents.find_available(table.images)
    rows = contents.distinct_rows(paths, values, table.cells.index)
    paths = [paths[row] for row in rows]
    if table.splits is not None:
        splits = table.splits.to_numpy()[rows]
    else:
        splits = _partition(contents, [stem(path) for path in paths])
    return Listing(label_names, paths, values[rows], splits)


def _find_list(contents: Contents, name: str) -> str | None:
    """The list of this name. Where it is there in several formats, the original .txt."""
    found = [path for path in contents.tables if stem(path) == name]
    return min(found, key=lambda path: not path.lower().endswith(".txt"), default=None)


def _keep_aligned(contents: Contents) -> None:
    """A full download has each name three times: aligned as JPEG and as PNG, and unaligned."""
    aligned = [path for path in contents.images if _ALIGNED in contents.steps(path)]
    if aligned:
        contents.images = aligned
    elif zips := [path for path in contents.zips if stem(path) == _ALIGNED]:
        contents.use_zips(zips[:1])
    contents.require_images()
    contents.images = [path for path in contents.images if _UNALIGNED not in contents.steps(path)]
    if not contents.images:
        raise UsageError(f"{contents.source} has only unaligned images. Add {_ALIGNED}.zip.")


def _read_list(contents: Contents, name: str) -> LabelTable:
    path = _find_list(contents, name) or name
    cells = contents.cells(path)
    if name == _PARTITION and label_table.is_image(cells.iat[0, 0]):
        header = pd.DataFrame([["file", "partition"]], dtype=object)
        cells = pd.concat([header, cells]).fillna("")
    return label_table.parse(path, cells)


def _partition(contents: Contents, names: list[str]) -> np.ndarray:
    """The split of each image: from the list, or else from the number that is its name."""
    if _find_list(contents, _PARTITION) is None:
        if not all(re.fullmatch("[0-9]{6}", name) for name in names):
            return np.full(len(names), "train")
        return np.array(SPLIT_NAMES)[np.digitize(list(map(int, names)), _FIRST_HELD_OUT)]
    table = _read_list(contents, _PARTITION)
    path = table.images.index[0][0]
    if table.splits is None:
        raise UsageError(f"{path} has no column called partition. Add it, or remove the file.")
    listed = dict(zip(map(stem, table.images), table.splits, strict=True))
    if missing := [name for name in names if name not in listed]:
        raise UsageError(f"{path} does not list image {missing[0]}. Add it, or remove the file.")
    return np.array([listed[name] for name in names])
