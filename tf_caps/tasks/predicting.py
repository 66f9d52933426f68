"""Writes a trained model's answers: a table, and whatever else is asked for beside it."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from tf_caps.data.reading import DEFAULT
from tf_caps.errors import UsageError
from tf_caps.models.config import with_reading
from tf_caps.models.family import Locator, PredictRequest, Transcriber
from tf_caps.models.settings import typed_settings
from tf_caps.replacing import StrPath, Writer
from tf_caps.runs.run import Run
from tf_caps.tasks import file_names, rows, tables
from tf_caps.tasks.destinations import Outputs
from tf_caps.tasks.folders import sort_into_folders
from tf_caps.tasks.gallery import write_gallery
from tf_caps.tasks.texts import page_writer


def predict(
    run: StrPath,
    inputs: Sequence[StrPath],
    output: StrPath | None = None,
    *,
    overwrite: bool = False,
    **flags: Any,
) -> int:
    """Writes a CSV table with a row for each input or object, and returns the number of rows.

    Args:
        output: the table's file, or None for stdout. A run on pages prints its text instead.
        overwrite: allows replacing files that we did not write, or that were changed since.
        flags: the paths of further `Outputs`, and the options of `prediction_request`.
    """
    opened = Run.open(run)
    paths = {each.name: flags.pop(each.name, None) for each in fields(Outputs)} | {"table": output}
    outputs = Outputs(**{key: Path(path).expanduser() for key, path in paths.items() if path})
    request = prediction_request(opened, inputs, **flags)
    writer = Writer(overwrite, [*request.inputs, opened.record.config.data])
    family = opened.record.family
    outputs.check(family, request.inputs, writer)
    request.output = outputs.table or request.output
    request.writer, request.embeds = writer, outputs.embeddings is not None
    pages = [leaf.name for leaf in request.book.leaves] if isinstance(family, Transcriber) else []
    if outputs.overlay:
        request.overlay = _overlay_saver(request, outputs.overlay)

    model = opened.load_model()
    if outputs.table and outputs.is_coco and isinstance(family, Locator):
        found = family.coco(model, request)
        writer.write(outputs.table, json.dumps(found))
        return len(found["annotations"])
    with contextlib.ExitStack() as stack:
        if pages and (outputs.has_text or outputs == Outputs()):
            request.on_page = stack.enter_context(page_writer(outputs, pages, writer))
        count = _write_all(family.predict(model, request), request, outputs)
    if (lost := request.unreadable) and (len(lost) == len(pages) or not request.skip_unreadable):
        raise UsageError(
            f"{len(lost):,} of {len(pages):,} pages could not be read, such as {lost[0]}. Any "
            "others were written. Replace such files, or pass --skip-unreadable."
        )
    return count


def prediction_request(
    run: Run,
    inputs: Sequence[StrPath],
    skip_unreadable: bool = False,
    invert: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> PredictRequest:
    """What is asked of the run's family, with its settings checked before any input is read.

    Args:
        invert: swaps dark and light in the inputs.
        settings: those that the family declares for predicting, and those of reading.
    """
    declared = run.record.family.predict_settings
    config, others = with_reading(run.record.config, settings or {})
    typed = typed_settings(declared, others)
    declared(**typed)
    return PredictRequest(
        [str(Path(name).expanduser()) for name in inputs],
        skip_unreadable=skip_unreadable,
        invert=invert,
        settings=typed,
        reading=getattr(config, "reading", DEFAULT),
    )


def _write_all(pieces: Iterator[pd.DataFrame], request: PredictRequest, outputs: Outputs) -> int:
    count, brief, writer = 0, [], request.writer
    with contextlib.ExitStack() as stack:
        file, vectors = sys.stdout, None
        if outputs.table:
            partial = stack.enter_context(writer.writing(outputs.table))
            file = stack.enter_context(tables.open_csv(partial))
        if outputs.embeddings:
            partial = stack.enter_context(writer.writing(outputs.embeddings))
            vectors = tables.GrowingArray(stack.enter_context(partial.open("wb")))
        for piece in pieces:
            if vectors:
                vectors.append(piece.pop("embedding"))
            if outputs.table or not request.on_page:
                tables.append_csv(piece, file, header=not count)
            count += len(piece)
            if outputs.folders or outputs.gallery:
                brief.append(piece.reindex(columns=rows.COLUMNS))
    if outputs.folders and brief:
        sort_into_folders(pd.concat(brief, ignore_index=True), request.parts, outputs.folders)
    if outputs.gallery and brief:
        with writer.writing(outputs.gallery) as partial:
            write_gallery(pd.concat(brief, ignore_index=True), request.parts, partial)
    return count


def _overlay_saver(request: PredictRequest, folder: Path) -> Callable[[str, Image.Image], None]:
    """Names and checks the file of every input at once, before any is explained."""
    sources = [name for part in request.parts for name in part.names]
    files = file_names.for_each(sources, ".objects.png")
    for name in files.values():
        request.writer.check(folder / name)
    return lambda source, picture: request.save(picture, folder / files[source])
