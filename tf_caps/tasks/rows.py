"""From the rows of `predict`'s table back to the pictures that they describe."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from PIL import Image

from tf_caps.data.images.files import FilePart
from tf_caps.data.images.parts import Opener, Part

NO_OBJECT = "no object"

_MARGIN = 0.15  # of an object's box, added all round


class Source(NamedTuple):
    """An input and its `rows`. `read` gives its bytes, if it is a whole file."""

    name: str
    rows: list[Any]
    opener: Opener
    read: Any

    def pictures(self) -> Iterator[tuple[Any, Image.Image]]:
        """Each row with the whole picture, or with its own object if there are several."""
        picture = self.opener()
        for row in self.rows:
            if len(self.rows) == 1:
                yield row, picture
                continue
            margin = _MARGIN * max(row.width, row.height) + 1
            left, top = (max(math.floor(each - margin), 0) for each in (row.x, row.y))
            right, bottom = row.x + row.width + margin, row.y + row.height + margin
            yield (
                row,
                picture.crop((left, top, min(right, picture.width), min(bottom, picture.height))),
            )


def sources(
    table: pd.DataFrame, parts: Sequence[Part], enough: int | None = None
) -> Iterator[Source]:
    """The inputs that have rows, in order. `enough` is as for `Part.openers`."""
    is_first = table["object"].fillna(0) == 0 if "object" in table else pd.Series(True, table.index)
    if not is_first.all():
        enough = None  # boxes are in the picture's own pixels
    numbered = zip(is_first.cumsum(), table.itertuples(), strict=True)
    groups = (
        [row for _, row in own] for _, own in itertools.groupby(numbered, lambda pair: pair[0])
    )
    rows = next(groups, None)
    for part in parts:
        for place, (name, opener) in enumerate(zip(part.names, part.openers(enough), strict=True)):
            if rows and rows[0].file == name:
                is_file = isinstance(part, FilePart) and part.pages[place] is None
                read = partial(part.read, part.paths[place]) if is_file else None  # type: ignore[attr-defined]
                yield Source(name, rows, opener, read)
                rows = next(groups, None)


def title(row: Any) -> str:
    """The name of a row's cluster, or else its number."""
    return NO_OBJECT if pd.isna(row.cluster) else row.name or f"cluster {row.cluster}"
