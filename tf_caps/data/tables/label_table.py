"""A table with a row for each image: where its header is, and what each column is for."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tf_caps.data.images import formats, layout
from tf_caps.data.tables import labels, sheets
from tf_caps.data.tables.image_names import ImageIndex
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

# Headers that may stand over the names of images, as `labels.key` spells them.
_IMAGE_HEADER = re.compile(
    "(file|image|img|photo|picture|pic)(name|file|path|url|id|number|no|nr)?|name|path|url|id"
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
    index: ImageIndex | None = None,
) -> LabelTable:
    """Gives meaning to the `cells` that `sheets.read_cells` found at `path`.

    Where several columns could name the images, the `index` tells which images each names.
    """
    position = _find_header(path, cells.head(_HEADER_WITHIN), image_column)
    header, body = cells.iloc[position], cells.iloc[position + 1 :]
    body = body[(body != header).any(axis=1)]  # joined tables repeat their header
    if body.empty:
        raise UsageError(f"{path} has no rows under its header. Add a row for each image.")
    body = with_places(path, body)
    keys = header.map(labels.key)
    images = body.pop(_find_image_column(path, header, body, image_column, index))

    splits, named, unused = None, {}, []
    for column, values in body.items():
        if not keys[column]:
            _check_unnamed(values)
            unused += ["a column with no header"] * _says_more_than_the_row(values)
        elif keys[column] in _SPLIT_HEADERS and splits is None:
            splits = _read_splits(values, numbered=keys[column] == "partition")
        elif keys[column] in named:
            raise UsageError(f"{path} has two columns called {header[column]}. Rename one.")
        elif _is_image_header(header[column]) and not labels.are_codes(values):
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
    return any(is_image(cell) or _is_image_header(cell) for cell in cells)


def _is_image_header(cell: str) -> bool:
    return bool(_IMAGE_HEADER.fullmatch(labels.key(cell)))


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
    given = labels.key(image_column or "file")
    marked = [
        i for i in wide if any(_is_image_header(c) or labels.key(c) == given for c in rows[i])
    ]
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
    path: str, header: pd.Series, body: pd.DataFrame, given: str | None, index: ImageIndex | None
) -> int:
    if given is not None:
        return header.index[labels.choose(list(header), [given], f"The header of {path}")[0]]
    headed = [column for column in body if _is_image_header(header[column])]
    columns = [column for column in body if any(map(is_image, body[column].head(_HEADER_WITHIN)))]
    if not columns:
        # Whatever it is called, a column whose cells all differ may hold the files' numbers.
        distinct = [column for column in body if header[column] and body[column].is_unique]
        columns = [c for c in dict.fromkeys(headed + distinct) if not labels.are_codes(body[c])]
    if not (columns := columns or headed):
        raise UsageError(f"{path} has no column of image names. Add one called file.")
    if len(columns) == 1 or index is None:
        return columns[0]
    found = {column: [tuple(index.find(cell)) for cell in body[column]] for column in columns}
    counts = {column: len(set(images) - {()}) for column, images in found.items()}
    first = max(columns, key=counts.__getitem__)
    for rival in columns:
        if 2 * counts[rival] > counts[first] and found[rival] != found[first]:
            one, other = header[sorted([first, rival])]
            raise UsageError(
                f"Both {one} and {other} in {path} could name the images. "
                f"Say which does, as in --set image_column={other}."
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
