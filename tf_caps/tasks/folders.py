"""Copies the inputs into a folder for each name. It never loses a file."""

import collections
import functools
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tf_caps.data.images.parts import Part
from tf_caps.data.listing import composed
from tf_caps.replacing import LEDGER, Writer, is_ours, mark_sorted, numbered
from tf_caps.report.drawing import as_png
from tf_caps.tasks import rows
from tf_caps.tasks.file_names import safe_name

logger = logging.getLogger(__name__)


def sort_into_folders(table: pd.DataFrame, parts: Sequence[Part], folder: Path) -> None:
    """Sorting twice changes nothing, and after a renaming our earlier copies leave the old name."""
    writer, earlier = Writer(), set(folder.glob("*/[!.]*"))
    places = _places(folder, [rows.title(row) for row in table.itertuples()])
    untried = functools.cache(lambda path: numbered(path.stem, path.suffix))
    copies: set[Path] = set()
    for source in rows.sources(table, parts):
        for row, name, content in _files(source):
            wanted = places[rows.title(row)] / safe_name(name)
            for copy in map(wanted.with_name, untried(wanted)):
                if copy not in copies and (writer.add(copy, content) or _holds(copy, content)):
                    copies.add(copy)
                    break
    logger.info("Sorted %d files into %d folders in %s.", len(copies), len(places), folder)
    inputs = {Path(name).resolve() for name in set(table["file"])}
    spare = {file for file in earlier - copies if file.resolve() not in inputs}
    if others := len(spare) - _remove_outdated(spare, copies):
        logger.info("%d other files were in those of %s already, and stay there.", others, folder)


def _places(folder: Path, titles: Sequence[str]) -> dict[str, Path]:
    """Makes a folder for each title. Where a file system takes a for A, the later one is A-2."""
    steps = {title: safe_name(title) for title in dict.fromkeys(titles)}
    wanted, there, places = set(steps.values()), set[str](), {}
    for title, step in steps.items():
        for name in (each for each in numbered(step) if each == step or each not in wanted):
            try:
                (folder / name).mkdir(parents=True)
                break
            except FileExistsError:  # perhaps in another spelling
                if composed(name) not in there:
                    there = {composed(each.name) for each in folder.iterdir() if each.is_dir()}
                if composed(name) in there:
                    break
        places[title] = folder / name
        mark_sorted(places[title])
    return places


def _holds(file: Path, content: bytes) -> bool:
    return file.is_file() and file.read_bytes() == content


def _remove_outdated(files: set[Path], copies: set[Path]) -> int:
    """Removes those `files` that we wrote and that are now among the `copies`, and counts them."""
    alike = collections.defaultdict(list)
    for copy in copies:
        alike[_unnumbered(copy), copy.stat().st_size].append(copy)
    outdated = []
    for file in filter(is_ours, files):
        twins = alike[_unnumbered(file), file.stat().st_size]
        is_distinct = not (file.is_symlink() or any(map(file.samefile, twins)))
        if is_distinct and any(_holds(twin, file.read_bytes()) for twin in twins):
            outdated.append(file)
    for file in outdated:
        file.unlink(missing_ok=True)
    for place in {file.parent for file in outdated}:
        if not place.is_symlink() and all(each.name == LEDGER for each in place.iterdir()):
            (place / LEDGER).unlink(missing_ok=True)
            place.rmdir()
    return len(outdated)


def _unnumbered(file: Path) -> str:
    return re.sub(r"(-\d+)+$", "", file.stem)


def _files(source: rows.Source) -> Iterator[tuple[Any, str, bytes]]:
    """A file goes as it is. An array's row, a page and one object of several go as a PNG."""
    name, (first, *others) = source.name.rpartition("/")[2], source.rows
    if not others and source.read:
        yield first, name, source.read()
    elif not others:
        yield first, f"{name}.png", as_png(source.opener())
    else:
        picture = source.opener()
        for row in source.rows:
            yield row, f"{name}-{row.object}.png", as_png(rows.cut_out(row, picture))
