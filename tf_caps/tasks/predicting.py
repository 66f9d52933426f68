"""Writes a trained model's answers: a table, and whatever else is asked for beside it."""

import contextlib
import csv
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from tf_caps.data.reading import DEFAULT
from tf_caps.errors import UsageError
from tf_caps.models.config import with_reading
from tf_caps.models.family import Family, PredictRequest
from tf_caps.models.settings import typed_settings
from tf_caps.runs.files import StrPath, replacing, write_atomically
from tf_caps.runs.names import NAMES, as_cell
from tf_caps.runs.run import CONFIG, HISTORY, METRICS, Run
from tf_caps.tasks import embeddings as embedding_file
from tf_caps.tasks.folders import sort_into_folders
from tf_caps.tasks.gallery import write_gallery
from tf_caps.tasks.outputs import Guard, is_ours

_BRIEF = ["file", "object", "cluster", "name", "confidence", "novelty", "x", "y", "width", "height"]


def predict(
    run: StrPath,
    inputs: Sequence[StrPath],
    output: StrPath | None,
    skip_unreadable: bool = False,
    invert: bool = False,
    settings: Mapping[str, Any] | None = None,
    overlay: StrPath | None = None,
    *,
    folders: StrPath | None = None,
    embeddings: StrPath | None = None,
    gallery: StrPath | None = None,
    overwrite: bool = False,
) -> int:
    """Writes a CSV table with a row for each input or object, and returns the number of rows.

    A file is replaced only once its successor is whole. Text that a spreadsheet would run as a
    formula gets an apostrophe in front.

    Args:
        output: a .csv file, or None for stdout. gcae also writes COCO's .json.
        invert: swaps dark and light in the inputs.
        settings: those that the model's family declares for predicting, and those of reading.
        overlay: a folder for copies of the pictures with their objects drawn on them.
        folders: gets a copy of each input, in a folder for each name.
        embeddings: an .npy file with a row for each of the table's.
        gallery: an .html page of the clusters.
        overwrite: allows replacing files that are not an earlier output. An input never is.
    """
    opened, names = Run.open(run), [str(Path(name).expanduser()) for name in inputs]
    family = opened.record.family
    path, overlay, folders, embeddings, gallery = (
        None if each is None else Path(each).expanduser()
        for each in (output, overlay, folders, embeddings, gallery)
    )
    _check_kinds(family, path, overlay, folders, embeddings, gallery)
    if folders and any(folders.resolve().is_relative_to(Path(name).resolve()) for name in names):
        raise UsageError(
            f"{folders} lies in an input, whose files would then count twice. Give another folder."
        )
    own_files = [opened.path / name for name in (CONFIG, METRICS, NAMES, HISTORY)]
    if path and path.resolve() in map(Path.resolve, own_files):
        raise UsageError(f"{path} is a part of the run. Give another --output.")
    guard = Guard([*names, opened.record.config.data], overwrite)
    for target in filter(None, (path, embeddings, gallery)):
        guard.check(target)
    config, others = with_reading(opened.record.config, settings or {})
    typed = typed_settings(family.predict_settings, others)
    family.predict_settings(**typed)  # it checks its values, before any input is read
    is_again = path is not None and is_ours(path)
    request = PredictRequest(
        *(names, path or Path("predictions.csv"), skip_unreadable, invert, typed, overlay),
        embeds=embeddings is not None,
        reading=getattr(config, "reading", DEFAULT),
        save=lambda picture, file: guard.save(picture, file, is_again and _is_numbered(file)),
    )
    if path and path.suffix.lower() == ".json":
        found = family.coco(opened.load_model(), request)
        write_atomically(path, json.dumps(found))
        return len(found["annotations"])

    rows, brief = 0, []
    with _table_file(path) as file, embedding_file.writing(embeddings) as add_embeddings:
        for piece in family.predict(opened.load_model(), request):
            if embeddings:
                add_embeddings(piece.pop("embedding"))
            _write(piece, file, header=not rows)
            rows += len(piece)
            brief += [piece.filter(_BRIEF)] * bool(folders or gallery)
    if folders:
        sort_into_folders(pd.concat(brief, ignore_index=True), request.parts, folders)
    if gallery:
        write_gallery(pd.concat(brief, ignore_index=True), request.parts, gallery)
    return rows


def _check_kinds(
    family: Family[Any, Any, Any],
    table: Path | None,
    overlay: Path | None,
    folders: Path | None,
    embeddings: Path | None,
    gallery: Path | None,
) -> None:
    tables = (".csv", ".json") if family.locates_objects else (".csv",)
    for what, path, suffixes in (
        ("table", table, tables),
        ("embeddings", embeddings, (".npy",)),
        ("gallery", gallery, (".html", ".htm")),
    ):
        if path and (path.suffix.lower() not in suffixes or path.is_dir()):
            endings = " or ".join(suffixes)
            raise UsageError(
                f"Cannot write the {what} to {path}. Give a file that ends in {endings}."
            )
    for folder in filter(None, (overlay, folders)):
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file. Give a folder.")
    if overlay and not family.locates_objects:
        raise UsageError("This model locates no objects to draw. Drop --overlay, or use gcae.")
    if folders or embeddings or gallery:
        if not family.sorts:
            raise UsageError("--folders, --embeddings and --gallery need a run of scae or gcae.")
        if table and table.suffix.lower() == ".json":
            raise UsageError("--folders, --embeddings and --gallery follow a table. Give a .csv.")


def _is_numbered(picture: Path) -> bool:
    """The first release put no mark in the pictures that it wrote beside a table."""
    return bool(re.match(r"\d{5,}-", picture.name))


@contextlib.contextmanager
def _table_file(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def _write(table: pd.DataFrame, file: TextIO, header: bool) -> None:
    texts = table.select_dtypes(exclude=["number", "bool"]).map(as_cell)
    # Python's writer quotes a carriage return only if that ends its lines.
    has_return = texts.map(lambda cell: "\r" in cell).any(axis=None)
    table.assign(**texts).rename(columns=as_cell).to_csv(
        file,
        index=False,
        header=header,
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL,
    )
