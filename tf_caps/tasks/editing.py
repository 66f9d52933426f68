"""Writes a trained model's edits of photos."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from tf_caps.errors import UsageError
from tf_caps.models.family import EditedPicture, EditRequest
from tf_caps.runs.files import StrPath, replacing
from tf_caps.runs.run import Run

# A file's suffix, which in the name of an array's row comes before the row's number.
_SUFFIX = re.compile(r"\.\w+(?=(\[\d+\])?$)")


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
    folder = Path(output).expanduser()
    if folder.is_file():
        raise UsageError(f"{folder} is a file. Give a folder for the edited photos.")
    if faces not in ("largest", "all"):
        raise UsageError(f"faces is {faces!r}, but it must be largest or all.")
    opened = Run.open(run)
    names = [str(Path(name).expanduser()) for name in photos]
    request = EditRequest(names, levels, strip, aligned, skip_unreadable, faces == "all")
    written = []
    for edited in opened.record.family.edit(opened.load_model(), request):
        written.append(_free_path(folder, edited))
        with replacing(written[-1]) as partial:
            edited.picture.save(partial)
    return written


def _free_path(folder: Path, edited: EditedPicture) -> Path:
    stem = f"{_SUFFIX.sub('', Path(edited.source).name)}-{edited.kind}"
    paths = (folder / f"{stem}{f'-{n}' * (n > 1)}.png" for n in itertools.count(1))
    return next(path for path in paths if not path.exists())
