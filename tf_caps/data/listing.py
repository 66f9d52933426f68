"""The files of a folder or a zip, and their bytes."""

import os
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from tf_caps.data import limits
from tf_caps.errors import UsageError

Read = Callable[[str], bytes]

#: As `suffixes`: every file.
ANY = ("",)


def list_files(source: Path, suffixes: tuple[str, ...]) -> tuple[list[str], Read]:
    """The sorted paths of a folder's or zip's files with these suffixes, and a reader for them."""
    if source.is_dir():
        return sorted(_walk(source, suffixes), key=composed), read_file
    paths, read = _open_zip(source, suffixes)
    return sorted(paths, key=composed), read


def composed(text: str) -> str:
    """macOS spells an accented letter as two characters, other systems as one."""
    return unicodedata.normalize("NFC", text)


def printable(path: str) -> str:
    """A path that can be written as UTF-8, even if its bytes on disk are something else."""
    return path if path.isascii() else os.fsencode(path).decode(errors="replace")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")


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
                    yield entry.path.replace(os.sep, "/").removeprefix("./")
    except OSError as error:
        raise UsageError(
            f"Cannot list {folder}: {error.strerror}. Check that you may read it."
        ) from error


def read_file(path: str) -> bytes:
    file = Path(path)
    _check_file_bytes(file.stat().st_size)
    return file.read_bytes()


def _check_file_bytes(size: int) -> None:
    if size == 0:  # also true of pipes and devices, which could be read for ever
        raise ValueError("the file is empty")
    if size > limits.MAX_FILE_BYTES:
        raise ValueError(f"over the limit of {limits.MAX_FILE_BYTES // 2**20} MiB for one file")


def _name_encoding(source: Path) -> str | None:
    """macOS and Linux write names in UTF-8 without setting the flag that says so."""
    try:
        zipfile.ZipFile(source, metadata_encoding="utf-8").close()
    except UnicodeDecodeError:
        return None
    return "utf-8"


def _open_zip(source: Path, suffixes: tuple[str, ...]) -> tuple[list[str], Read]:
    """The paths of a zip's files, and a reader for them. The zip closes with the reader."""
    try:
        archive = zipfile.ZipFile(source, metadata_encoding=_name_encoding(source))
    except (OSError, NotImplementedError, UnicodeDecodeError, zipfile.BadZipFile) as error:
        raise UsageError(
            f"Cannot read {source} as a zip ({error}). Copy or download it again."
        ) from error

    members = {}
    for member in archive.infolist():
        # Some Windows tools write backslashes. Nothing is extracted, so ".." can do no harm.
        steps = [s for s in member.filename.replace("\\", "/").split("/") if s not in (".", "..")]
        if member.filename.lower().endswith(suffixes) and not any(map(_is_clutter, steps)):
            members["/".join([source.as_posix(), *steps])] = member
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
