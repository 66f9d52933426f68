"""Copies the inputs into a folder for each name. It never moves or replaces a file."""

import io
import itertools
import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tf_caps.data.images.parts import Part
from tf_caps.runs.files import replacing
from tf_caps.tasks import rows

logger = logging.getLogger(__name__)

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_DEVICE = re.compile(
    r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE
)  # Windows has no such files
_MOST_BYTES = 150


def sort_into_folders(table: pd.DataFrame, parts: Sequence[Part], folder: Path) -> None:
    """A copy that is already there is kept, so sorting twice changes nothing."""
    was_used = folder.is_dir() and any(folder.iterdir())
    written: set[Path] = set()
    numbers: dict[Path, Iterator[int]] = {}
    for source in rows.sources(table, parts):
        for row, name, content in _files(source):
            path = folder / safe_name(rows.title(row)) / safe_name(name)
            for number in numbers.setdefault(path, itertools.count(1)):
                copy = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
                if not os.path.lexists(copy):
                    with replacing(copy, is_lasting=False) as partial:
                        partial.write_bytes(content)
                    break
                if copy not in written and copy.is_file() and copy.read_bytes() == content:
                    break
            written.add(copy)
    places = {path.parent for path in written}
    logger.info("Sorted %d files into %d folders in %s.", len(written), len(places), folder)
    if was_used and (others := sum(p.is_file() and p not in written for p in folder.glob("*/*"))):
        logger.warning(
            "%d other files were in those of %s already, and were left there.", others, folder
        )


def safe_name(text: str) -> str:
    """One step of a path on any system, which is neither hidden nor leads upwards."""
    name = _UNSAFE.sub("_", text).rstrip(". ").strip()
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    if len(name.encode()) > _MOST_BYTES:
        name = stem.encode()[:_MOST_BYTES].decode(errors="ignore") + suffix[:10]
    return f"_{name}" if not name or name.startswith(".") or _DEVICE.match(name) else name


def _files(source: rows.Source) -> Iterator[tuple[Any, str, bytes]]:
    """A file goes as it is. An array's row, a page and one object of several go as a PNG."""
    name = source.name.rpartition("/")[2]
    if source.read and len(source.rows) == 1:
        yield source.rows[0], name, source.read()
        return
    for row, picture in source.pictures():
        file = io.BytesIO()
        picture.save(file, "PNG")
        yield row, f"{name}{f'-{row.object}' if len(source.rows) > 1 else ''}.png", file.getvalue()
