"""From the rows of `predict`'s table back to the pictures that they describe."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from PIL import Image

from tf_caps.data.images.files import FilePart
from tf_caps.data.images.parts import Opener, Part

#: The columns that folders and the gallery need. A table of whole pictures lacks some.
COLUMNS = ["file", "object", "cluster", "name", "confidence", "novelty"]
COLUMNS += ["x", "y", "width", "height"]

_MARGIN = 0.15  # of an object's box, added all round


class Source(NamedTuple):
    """An input and its `rows`. `read` gives its bytes, if it is a whole file."""

    name: str
    rows: list[Any]
    opener: Opener
    read: Callable[[], bytes] | None


def sources(
    table: pd.DataFrame, parts: Sequence[Part], enough: int | None = None
) -> Iterator[Source]:
    """The inputs that have rows in a table of `COLUMNS`. `enough` is as for `Part.openers`."""
    numbered = zip((table["object"].fillna(0) == 0).cumsum(), table.itertuples(), strict=True)
    groups = (
        [row for _, row in own] for _, own in itertools.groupby(numbered, lambda pair: pair[0])
    )
    rows = next(groups, None)
    for part in parts:
        for place, (name, opener) in enumerate(zip(part.names, part.openers(enough), strict=True)):
            if rows and rows[0].file == name:
                read = None
                if isinstance(part, FilePart) and part.pages[place] is None:
                    read = partial(part.read, part.paths[place])
                yield Source(name, rows, opener, read)
                rows = next(groups, None)


def cut_out(row: Any, picture: Image.Image) -> Image.Image:
    """A row's object, from a picture of full size."""
    margin = _MARGIN * max(row.width, row.height) + 1
    left, top = (max(math.floor(each - margin), 0) for each in (row.x, row.y))
    right, bottom = row.x + row.width + margin, row.y + row.height + margin
    return picture.crop((left, top, min(right, picture.width), min(bottom, picture.height)))


def title(row: Any) -> str:
    """The name of a row's cluster, or else its number."""
    return "no object" if pd.isna(row.cluster) else row.name or f"cluster {row.cluster}"
