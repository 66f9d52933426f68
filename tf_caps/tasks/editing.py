"""Writes a trained model's edits of photos."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from tf_caps.errors import UsageError
from tf_caps.models.family import Editor, EditRequest
from tf_caps.replacing import StrPath, Writer, numbered
from tf_caps.report.drawing import as_png
from tf_caps.runs.run import METRICS, Run
from tf_caps.tasks.file_names import stem_of


def edit(
    run: StrPath,
    photos: Sequence[StrPath],
    levels: Mapping[str, float],
    output: StrPath,
    *,
    strip: bool = False,
    aligned: bool = False,
    skip_unreadable: bool = False,
    faces: Literal["largest", "all"] = "largest",
) -> list[Path]:
    """Writes NAME-edited.png for each photo into the folder `output`, and returns the paths.

    No file is ever replaced: a name that is taken gets a number.

    Args:
        levels: from 0 (absent) to 1 (present), for each attribute that should change.
        strip: also writes NAME-strip.png, which goes from the photo to its edit in even steps.
        aligned: takes each photo's centre square instead of looking for a face.
        skip_unreadable: passes over photos that cannot be read or show no face.
        faces: which faces of each photo are edited.
    """
    folder, writer = Path(output).expanduser(), Writer()
    writer.check_folder(folder)
    if faces not in ("largest", "all"):
        raise UsageError(f"faces is {faces!r}, but it must be largest or all.")
    opened = Run.open(run)
    if not isinstance(family := opened.record.family, Editor):
        raise UsageError("This model does not edit photos. Give a run of --model=fae_gan.")
    names = [str(Path(name).expanduser()) for name in photos]
    scores = opened.metrics if (opened.path / METRICS).is_file() else {}
    request = EditRequest(names, levels, strip, aligned, skip_unreadable, faces == "all", scores)
    written = []
    for edited in family.edit(opened.load_model(), request):
        png, stem = as_png(edited.picture), f"{stem_of(edited.source)}-{edited.kind}"
        paths = map(folder.joinpath, numbered(stem, ".png"))
        written.append(next(path for path in paths if writer.add(path, png)))
    return written
