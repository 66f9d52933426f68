"""A user's own faces: images in a folder or zip, with one label table or one for each split."""

import logging
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from tf_caps.data import summary
from tf_caps.data.faces.face_files import Contents, Listing, stem
from tf_caps.data.images import layout
from tf_caps.data.tables import image_names, label_table, labels
from tf_caps.data.tables.label_table import LabelTable
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)


def read(contents: Contents, wanted: Sequence[str], skip_missing: bool) -> Listing:
    """The images that the tables name. `skip_missing` lets a row have no image."""
    contents.require_images()
    index = image_names.ImageIndex(contents.images, contents.steps)
    parsed = {
        path: label_table.parse(path, contents.cells(path), contents.reading.image_column, index)
        for path in _choose_tables(contents)
    }
    cells = _join(parsed)
    label_names, values = labels.decode(cells, wanted, str(contents.source))

    paths: list[str] = []
    stated: list[str] = []
    for path, table in parsed.items():
        given = [_split_of_table(contents, path)] * len(table.images)
        given = given if table.splits is None else table.splits.tolist()
        folder = path[: path.rfind("/") + 1]
        for (row, name), split in zip(table.images.items(), given, strict=True):
            found = index.find(name, folder)
            if len(found) > 1:  # train/1.jpg and test/1.jpg may both be listed as 1.jpg
                found = [p for p in found if _first_split(contents.steps(p)) == split] or found
            paths.append(image_names.only(found, name, labels.place(row)))
        stated += given
    _check_missing(contents, pd.concat([t.images for t in parsed.values()]), paths, skip_missing)

    splits = np.array(
        [s or _first_split(contents.steps(p)) for s, p in zip(stated, paths, strict=True)]
    )
    split_codes = np.unique(splits, return_inverse=True)[1]
    rows = contents.distinct_rows(paths, np.column_stack([values, split_codes]), cells.index)
    if "train" in splits:
        outside = [paths[row] for row in rows[splits[rows] == ""]]
        contents.left_out += summary.some(outside, "image beside the train and test folders")
        contents.images = sorted(set(contents.images).difference(outside))
        rows = rows[splits[rows] != ""]
    splits = np.where(splits == "", "train", splits)
    return Listing(label_names, [paths[row] for row in rows], values[rows], splits[rows])


def _choose_tables(contents: Contents) -> list[str]:
    """One table, or one for each split. A .txt counts only by its name, or with no other table."""
    found = [path for path in contents.tables if not re.match("readme|licen[cs]e", stem(path))]
    called_labels = [path for path in found if re.search("label|attr", stem(path))]
    for_splits = [path for path in found if _split_of_table(contents, path)]
    not_text = [path for path in found if not path.lower().endswith(".txt")]
    for group in (not_text, found):
        for chosen in (
            group,
            *([p for p in group if p in kind] for kind in (called_labels, for_splits)),
        ):
            splits = [_split_of_table(contents, path) for path in chosen]
            if len(chosen) == 1 and (chosen == group or chosen[0] in called_labels):
                return chosen
            if len(chosen) > 1 and all(splits) and len(set(splits)) == len(splits):
                return chosen
    if found:
        raise UsageError(
            f"{contents.source} holds several tables, such as {found[0]} and {found[1]}. "
            "Give the path of the one with the labels, or remove the others."
        )
    raise UsageError(
        f"{contents.source} has no label table. Add a .csv or .xlsx with a column of image names "
        "and a column of 0 and 1 for each label."
    )


def _first_split(words: Iterable[str]) -> str:
    return next(filter(None, (layout.SPLIT_FOLDERS.get(word.lower()) for word in words)), "")


def _split_of_table(contents: Contents, path: str) -> str:
    """The split that `test/labels.csv` or `test_labels.csv` is for, or ""."""
    named = {_first_split([word]) for word in re.split(r"[\W_]", stem(path))} - {""}
    return _first_split(contents.steps(path)) or (named.pop() if len(named) == 1 else "")


def _join(parsed: dict[str, LabelTable]) -> pd.DataFrame:
    """The cells of all tables, under the first one's spelling of the headers."""
    first = next(iter(parsed))
    names = {labels.key(name): name for name in parsed[first].cells}
    renamed = []
    for path, table in parsed.items():
        cells = table.cells.rename(columns=lambda name: names.get(labels.key(name), name))
        if differing := set(cells).symmetric_difference(names.values()):
            raise UsageError(
                f"Only one of {first} and {path} has a column {min(differing)}. "
                "Give both the same columns."
            )
        renamed.append(cells)
    return pd.concat(renamed)


def _check_missing(contents: Contents, names: pd.Series, paths: list[str], skip: bool) -> None:
    missing = names[[not path for path in paths]]
    if not len(missing):
        return
    example = f"{missing.iloc[0][:200]!r} in {labels.place(missing.index[0])}"
    if not skip or not any(paths):
        raise UsageError(
            f"{len(missing)} row(s) name no image in {contents.source}, such as {example}. Mend or "
            f"remove them{', or pass --skip-unreadable to leave them out' * any(paths)}."
        )
    logger.warning("Skipped %d row(s) with no image, such as %s.", len(missing), example)
