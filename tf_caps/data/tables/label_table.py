"""A table with a row for each image: where its header is, and what each column is for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tf_caps.data.images import files, pictures
from tf_caps.data.tables import labels
from tf_caps.errors import UsageError

# Headers, as `labels.key` spells them. The first that a table has names its images.
_IMAGE_HEADERS = (
    *("file", "filename", "filepath", "path", "image", "imagename", "imagefile", "imagepath"),
    *("img", "photo", "picture", "url", "imageid", "id", "name"),
)
_SPLIT_HEADERS = ("split", "partition", "set", "subset")
_NUMBERED_SPLITS = {"0": "train", "1": "validation", "2": "test"}
_HEADER_WITHIN = 50  # rows


@dataclass(frozen=True)
class LabelTable:
    """Strings, all indexed by (file, row number).

    Attributes:
        images: the name that each row gives its image.
        splits: `train`, `validation` or `test`; None if the table does not say.
        cells: the other columns, under their headers.
    """

    images: pd.Series
    splits: pd.Series | None
    cells: pd.DataFrame


def parse(path: str, cells: pd.DataFrame) -> LabelTable:
    """Gives meaning to the `cells` that `sheets.read_cells` found at `path`."""
    position = _find_header(path, cells.head(_HEADER_WITHIN))
    header, body = cells.iloc[position], cells.iloc[position + 1 :]
    body = body[(body != header).any(axis=1)]  # joined tables repeat their header
    if body.empty:
        raise UsageError(f"{path} has no rows under its header. Add a row for each image.")
    body = with_places(path, body)
    keys = header.map(labels.key)
    images = body.pop(_find_image_column(path, keys, body.head(_HEADER_WITHIN)))

    splits, named = None, {}
    for column, values in body.items():
        if not keys[column]:
            _check_unnamed(values)
        elif keys[column] in _SPLIT_HEADERS and splits is None:
            splits = _read_splits(values, numbered=keys[column] == "partition")
        elif keys[column] in named:
            raise UsageError(f"{path} has two columns called {header[column]}. Rename one.")
        elif keys[column] not in _IMAGE_HEADERS:
            named[keys[column]] = column
    columns = list(named.values())
    names = [" ".join(name.split()) for name in header[columns]]
    return LabelTable(images, splits, body[columns].set_axis(names, axis=1))


def with_places(path: str, cells: pd.DataFrame) -> pd.DataFrame:
    """`cells` indexed by (file, row number), so that messages can point to a row."""
    return cells.set_axis(pd.MultiIndex.from_product([[path], cells.index]))


def is_image(cell: str) -> bool:
    """Whether `cell` ends as the name of an image file does."""
    return cell.lower().endswith(pictures.SUFFIXES)


def _find_header(path: str, top: pd.DataFrame) -> int:
    """The position of the header. Any rows above it are a title."""
    rows = top.to_numpy().tolist()
    wide = [i for i, row in enumerate(rows) if sum(map(bool, row)) > 1]
    first_image = next((i for i in wide if any(map(is_image, rows[i]))), len(rows))
    marked = [i for i in wide if set(map(labels.key, rows[i])).intersection(_IMAGE_HEADERS)]
    if above := [i for i in marked if i < first_image]:
        return max(above, key=lambda i: sum(map(bool, rows[i])))
    if 0 < first_image < len(rows):
        # The header names all columns but the images' own; a title names fewer.
        names, values = rows[first_image - 1], rows[first_image]
        unnamed = [v for name, v in zip(names, values, strict=True) if v and not name]
        if any(names[1:]) or all(map(is_image, unnamed)):
            return first_image - 1
    raise UsageError(
        f"{path} has no header over a column of image names. Start it with a row such as "
        "file,Smiling,Eyeglasses and part the cells with commas, semicolons or tabs."
    )


def _find_image_column(path: str, keys: pd.Series, top: pd.DataFrame) -> int:
    headed = [column for name in _IMAGE_HEADERS for column in keys.index[keys == name]]
    with_suffix = [column for column in (*headed, *top) if any(map(is_image, top[column]))]
    if not with_suffix and not headed:
        raise UsageError(f"{path} has no column of image names. Add one called file.")
    return (with_suffix or headed)[0]


def _check_unnamed(values: pd.Series) -> None:
    """A column needs no header if it is empty or numbers the rows, as pandas and R write it."""
    filled = values[values != ""]
    if len(filled) and not (len(filled) == len(values) and filled.is_unique):
        raise UsageError(
            f"{filled.iloc[0][:40]!r} in {labels.place(filled.index[0])} is under no header. "
            "Name its column, or check that row for a stray separator."
        )


def _read_splits(values: pd.Series, numbered: bool) -> pd.Series:
    spellings = files.SPLIT_FOLDERS | (_NUMBERED_SPLITS if numbered else {})
    splits = values.map({value: spellings.get(value.lower(), "") for value in values.unique()})
    if len(wrong := np.flatnonzero(splits == "")):
        raise UsageError(
            f"The split is {values.iloc[wrong[0]][:40]!r} in "
            f"{labels.place(values.index[wrong[0]])}. Write train, validation or test."
        )
    return splits
