"""Image files in a folder or a zip, and the splits and classes that their paths spell out."""

import functools
import logging
import os
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tf_caps.data import limits
from tf_caps.data.images import pictures
from tf_caps.data.images.parts import EncodedPart, Opener, Part
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

SPLIT_FOLDERS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


class FilePart(EncodedPart):
    """The files at `paths`, whose bytes `read` fetches."""

    def __init__(
        self, paths: Sequence[str], read: Callable[[str], bytes], labels: np.ndarray | None = None
    ) -> None:
        self.paths = paths
        self.read = read
        self.names = [_printable(path) for path in paths]
        self.labels = labels

    def openers(self) -> Iterator[Opener]:
        return (functools.partial(self._open, path) for path in self.paths)

    def _open(self, path: str) -> Image.Image:
        return pictures.decode(self.read(path))


def single_file(path: Path) -> FilePart:
    """One image file, whatever its suffix."""
    return FilePart([str(path)], _read_file)


def list_files(source: Path, suffixes: tuple[str, ...]) -> tuple[list[str], Callable[[str], bytes]]:
    """The sorted paths of a folder's or zip's files with these suffixes, and a reader for them."""
    if source.is_dir():
        return sorted(_walk(source, suffixes), key=_composed), _read_file
    paths, read = _open_zip(source, suffixes)
    return sorted(paths, key=_composed), read


def list_images(source: Path) -> FilePart:
    """Every image at any depth of a folder or zip, sorted by path."""
    paths, read = list_files(source, pictures.SUFFIXES)
    if not paths:
        raise UsageError(
            f"No images were found in {source}. Give a folder or zip of {pictures.FORMAT_NAMES} "
            "files, a folder of IDX files, or an .npz file itself."
        )
    return FilePart(paths, read)


def arrange(files: FilePart) -> dict[str, Part]:
    """Sorts files into splits and classes by the folders beneath the deepest one they share."""
    prefix = os.path.commonprefix([min(files.paths), max(files.paths)])  # noqa: RUF071
    shared = len(prefix.rpartition("/")[0])
    start = shared + 1 if shared else 0
    folders = {_first_folder(path, start) for path in files.paths} - {""}
    splits = [SPLIT_FOLDERS[name.lower()] for name in folders if name.lower() in SPLIT_FOLDERS]
    # A folder called train among folders called car and ship is a class.
    if not splits or (len(splits) == 1 and len(folders) > 1):
        return {"train": _labelled(files.paths, files.read, lambda path: start)}

    groups: dict[str | None, list[str]] = {}
    for path in files.paths:
        groups.setdefault(SPLIT_FOLDERS.get(_first_folder(path, start).lower()), []).append(path)
    if outside := groups.get(None):
        logger.warning(
            "Left out %d image(s) beside the train and test folders, such as %s.",
            len(outside),
            _printable(outside[0]),
        )
    return {
        split: _labelled(paths, files.read, lambda path: path.index("/", start) + 1)
        for split, paths in groups.items()
        if split is not None
    }


def _labelled(
    paths: Sequence[str], read: Callable[[str], bytes], class_start: Callable[[str], int]
) -> FilePart:
    """Labels each file by the folder that starts at `class_start(path)`, if each has one."""
    class_name = functools.cache(lambda folder: _composed(_printable(folder)))
    classes = [class_name(_first_folder(path, class_start(path))) for path in paths]
    if all(classes):
        return FilePart(paths, read, np.array(classes, object))
    if any(classes):
        logger.warning(
            "Using no labels, because %s is in no class folder while other images are.",
            _printable(paths[classes.index("")]),
        )
    return FilePart(paths, read)


def _first_folder(path: str, start: int) -> str:
    folder, slash, _ = path[start:].partition("/")
    return folder if slash else ""


def _composed(text: str) -> str:
    """macOS spells an accented letter as two characters, other systems as one."""
    return unicodedata.normalize("NFC", text)


def _printable(path: str) -> str:
    """A path that can be written as UTF-8, even if its bytes on disk are something else."""
    return path if path.isascii() else os.fsencode(path).decode(errors="replace")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def _walk(
    folder: Path, suffixes: tuple[str, ...], ancestors: tuple[Path, ...] = ()
) -> Iterator[str]:
    """Follows links to folders, but not round a loop."""
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if _is_clutter(entry.name):
                    continue
                if entry.is_dir():
                    yield from _walk(Path(entry.path), suffixes, (*ancestors, real))
                elif entry.name.lower().endswith(suffixes):
                    yield entry.path.removeprefix("./")
    except OSError as error:
        raise UsageError(
            f"Cannot list {folder}: {error.strerror}. Check that you may read it."
        ) from error


def _read_file(path: str) -> bytes:
    file = Path(path)
    _check_file_bytes(file.stat().st_size)
    return file.read_bytes()


def _check_file_bytes(size: int) -> None:
    if size == 0:  # also true of pipes and devices, which could be read for ever
        raise ValueError("the file is empty")
    if size > limits.MAX_FILE_BYTES:
        raise ValueError(f"over the limit of {limits.MAX_FILE_BYTES // 2**20} MiB for one file")


def _open_zip(source: Path, suffixes: tuple[str, ...]) -> tuple[list[str], Callable[[str], bytes]]:
    """The paths of a zip's files, and a reader for them. The zip closes with the reader."""
    try:
        # macOS and Linux write names in UTF-8 without setting the flag that says so.
        archive = zipfile.ZipFile(source, metadata_encoding="utf-8")
    except UnicodeDecodeError as error:
        raise UsageError(
            f"The file names in {source} are not UTF-8. Unpack it and give the folder."
        ) from error
    except (OSError, NotImplementedError, zipfile.BadZipFile) as error:
        raise UsageError(
            f"Cannot read {source} as a zip ({error}). Copy or download it again."
        ) from error

    members = {}
    for member in archive.infolist():
        # Some Windows tools write backslashes. Nothing is extracted, so ".." can do no harm.
        steps = [s for s in member.filename.replace("\\", "/").split("/") if s not in (".", "..")]
        if member.filename.lower().endswith(suffixes) and not any(map(_is_clutter, steps)):
            members["/".join([str(source), *steps])] = member
    if any(member.flag_bits & 1 for member in members.values()):
        raise UsageError(f"{source} needs a password. Unpack it and give the folder.")
    size = sum(member.file_size for member in members.values())
    if size > limits.MAX_ZIP_BYTES:
        raise UsageError(
            f"{source} unpacks to {size / limits.GIB:.1f} GiB, over the limit of "
            f"{limits.MAX_ZIP_BYTES / limits.GIB:g} GiB. Unpack it and give the folder."
        )

    def read(path: str) -> bytes:
        member = members[path]
        _check_file_bytes(member.file_size)
        with archive.open(member) as file:
            return file.read(member.file_size)  # a header that understates gains nothing

    return list(members), read
