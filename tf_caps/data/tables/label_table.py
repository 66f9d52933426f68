"""A table with a row for each image: where its header is, and what each column is for."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tf_caps.data.images import formats, layout
from tf_caps.data.tables import labels, sheets
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

# Headers that may stand over the names of images, as `labels.key` spells them.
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


def parse(
    path: str,
    cells: pd.DataFrame,
    image_column: str | None = None,
    find: Callable[[str], object] = str,
) -> LabelTable:
    """Gives meaning to the `cells` that `sheets.read_cells` found at `path`.

    Where several columns could name the images, `find` tells which image, if any, a cell names.
    """
    position = _find_header(path, cells.head(_HEADER_WITHIN), image_column)
    header, body = cells.iloc[position], cells.iloc[position + 1 :]
    body = body[(body != header).any(axis=1)]  # joined tables repeat their header
    if body.empty:
        raise UsageError(f"{path} has no rows under its header. Add a row for each image.")
    body = with_places(path, body)
    keys = header.map(labels.key)
    top = body.head(_HEADER_WITHIN)
    images = body.pop(_find_image_column(path, header, top, image_column, find))

    splits, named, unused = None, {}, []
    for column, values in body.items():
        if not keys[column]:
            _check_unnamed(values)
            unused += ["a column with no header"] * _says_more_than_the_row(values)
        elif keys[column] in _SPLIT_HEADERS and splits is None:
            splits = _read_splits(values, numbered=keys[column] == "partition")
        elif keys[column] in named:
            raise UsageError(f"{path} has two columns called {header[column]}. Rename one.")
        elif keys[column] in _IMAGE_HEADERS and not labels.are_codes(values):
            unused.append(header[column])
        else:
            named[keys[column]] = column
    if unused:
        logger.warning("Left out of %s, as not labels: %s.", path, ", ".join(unused))
    columns = list(named.values())
    names = [" ".join(name.split()) for name in header[columns]]
    return LabelTable(images, splits, body[columns].set_axis(names, axis=1))


def read_cells(path: str, read: Callable[[str], bytes], encoding: str) -> pd.DataFrame:
    """As `sheets.read_cells`, and of a list in the form of CelebA's too."""
    cells = sheets.read_cells(path, read, encoding=encoding, is_wanted=_lists_images)
    if cells.shape[1] > 1 or not path.lower().endswith(".txt"):
        return cells
    cells = sheets.read_cells(path, read, spaced=True, encoding=encoding)
    # It has a count, and then a header with no name for the first column.
    cells = cells[cells.iloc[:, 1:].ne("").any(axis=1) | ~cells.iloc[:, 0].str.isdecimal()].copy()
    if len(cells) and cells.iat[0, -1] == "":
        cells.iloc[0] = ["file", *cells.iloc[0, :-1]]
    # With spaces between the cells, a gap shifts the values after it.
    if len(short := cells.index[cells.iloc[:, -1] == ""]):
        raise UsageError(
            f"The number of values changes at row {short[0]} of {path}. Copy or download it again."
        )
    return cells


def _lists_images(rows: sheets.Rows) -> bool:
    cells = [cell.strip() for row in rows[:_HEADER_WITHIN] for cell in row]
    return any(map(is_image, cells)) or not set(map(labels.key, cells)).isdisjoint(_IMAGE_HEADERS)


def _says_more_than_the_row(values: pd.Series) -> bool:
    return bool(
        (values != "").any() and not (pd.to_numeric(values, "coerce").diff()[1:] == 1).all()
    )


def with_places(path: str, cells: pd.DataFrame) -> pd.DataFrame:
    """`cells` indexed by (file, row number), so that messages can point to a row."""
    return cells.set_axis(pd.MultiIndex.from_product([[path], cells.index]))


def is_image(cell: str) -> bool:
    """Whether `cell` ends as the name of an image file does."""
    return cell.lower().endswith(formats.SUFFIXES)


def _find_header(path: str, top: pd.DataFrame, image_column: str | None) -> int:
    """The position of the header. Any rows above it are a title."""
    rows = top.to_numpy().tolist()
    wide = [i for i, row in enumerate(rows) if sum(map(bool, row)) > 1]
    first_image = next((i for i in wide if any(map(is_image, rows[i]))), len(rows))
    headers = {*_IMAGE_HEADERS, labels.key(image_column or "file")}
    marked = [i for i in wide if headers.intersection(map(labels.key, rows[i]))]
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


def _find_image_column(
    path: str,
    header: pd.Series,
    top: pd.DataFrame,
    given: str | None,
    find: Callable[[str], object],
) -> int:
    if given is not None:
        return header.index[labels.choose(list(header), [given], f"The header of {path}")[0]]
    keys = header.map(labels.key)
    headed = [column for name in _IMAGE_HEADERS for column in keys.index[keys == name]]
    with_suffix = [c for c in dict.fromkeys([*headed, *top]) if any(map(is_image, top[c]))]
    columns = with_suffix or [c for c in headed if not labels.are_codes(top[c])] or headed
    if not columns:
        raise UsageError(f"{path} has no column of image names. Add one called file.")
    found = {column: list(map(find, top[column])) for column in columns}
    first, *rivals = [column for column in columns if any(found[column])] or columns[:1]
    for rival in rivals:
        if found[rival] != found[first]:
            raise UsageError(
                f"Both {header[first]} and {header[rival]} in {path} could name the images. "
                f"Say which does, as in --set image_column={header[rival]}."
            )
    return first


def _check_unnamed(values: pd.Series) -> None:
    """A column needs no header if it is empty or numbers the rows, as pandas and R write it."""
    filled = values[values != ""]
    if len(filled) and not (len(filled) == len(values) and filled.is_unique):
        raise UsageError(
            f"{filled.iloc[0][:40]!r} in {labels.place(filled.index[0])} is under no header. "
            "Name its column, or check that row for a stray separator."
        )


def _read_splits(values: pd.Series, numbered: bool) -> pd.Series:
    spellings = layout.SPLIT_FOLDERS | (_NUMBERED_SPLITS if numbered else {})
    splits = values.map({value: spellings.get(value.lower(), "") for value in values.unique()})
    if len(wrong := np.flatnonzero(splits == "")):
        raise UsageError(
            f"The split is {values.iloc[wrong[0]][:40]!r} in "
            f"{labels.place(values.index[wrong[0]])}. Write train, validation or test."
        )
    return splits
