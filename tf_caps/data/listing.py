"""The files of a folder or a zip, and their bytes."""

import functools
import os
import posixpath
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tf_caps import replacing
from tf_caps.data import limits, summary
from tf_caps.errors import UsageError

Read = Callable[[str], bytes]

_CLUTTER = ("__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")
# No ledger lists a run's or an export's own files, nor the overlays in a zip.
_OF_A_RUN = (
    *("checkpoints", "config.json", "data.npz", "figures", "history.csv", "metrics.json"),
    *("model.keras", "names.csv", "report.html", "split.npz", "tensorboard"),
    *("corrections", "reader.npz", "readings"),
)
_OF_AN_EXPORT = ("assets", "fingerprint.pb", "saved_model.pb", "variables")
_OVERLAY = ".objects.png"


class Files:
    """What a folder or zip holds at any depth, without what tf_caps wrote there.

    Our outputs stay if nothing else has one of the `suffixes`, since they are then what is meant.

    Attributes:
        paths: sorted, and starting with the `source`. `read` fetches their bytes.
        outputs: the paths of what was left out.
        left_out: the same in words.
    """

    def __init__(self, source: Path, suffixes: tuple[str, ...]) -> None:
        self.source = source
        every, self.read = (list(_walk(source)), read_file) if source.is_dir() else _in_zip(source)
        every.sort(key=composed)
        ours = self._outputs(every)
        if ours.issuperset(ending(every, suffixes)):
            ours = set()
        self.paths = [path for path in every if path not in ours]
        self.outputs = sorted(ours)
        self.left_out = summary.some(self.outputs, "output of tf_caps")

    def steps(self, path: str) -> list[str]:
        """The folders and the name of a file, from the source downwards."""
        return path.removeprefix(f"{self.source.as_posix().rstrip('/')}/").split("/")

    def _outputs(self, paths: list[str]) -> set[str]:
        there, starts = set(paths), list[str]()
        for path in ending(paths, ("config.json", "saved_model.pb")):
            beside = functools.partial(posixpath.join, posixpath.dirname(path))
            if path == beside("saved_model.pb"):
                starts += map(beside, _OF_AN_EXPORT)
            elif there.intersection(map(beside, ("model.keras", "history.csv", "split.npz"))):
                starts += map(beside, _OF_A_RUN)
        prefixes = tuple(f"{start}/" for start in starts)
        has_ledger = functools.cache(lambda folder: Path(folder, replacing.LEDGER).is_file())

        def is_output(path: str) -> bool:
            if f"{path}/".startswith(prefixes) or path.endswith(_OVERLAY):
                return True
            if not has_ledger(folder := posixpath.dirname(path)):
                return False
            if replacing.is_sorted(Path(folder)):  # right under the source, it serves as a class
                return len(self.steps(path)) > 2
            return replacing.is_ours(path)

        return set(filter(is_output, paths))


def ending(paths: Iterable[str], suffixes: tuple[str, ...]) -> list[str]:
    return [path for path in paths if path.lower().endswith(suffixes)]


def composed(text: str) -> str:
    """macOS spells an accented letter as two characters, other systems as one."""
    return unicodedata.normalize("NFC", text)


def caseless(text: str) -> str:
    """What spellings of one name share. `casefold` would take a long s for s, and ß for ss."""
    return composed(text).lower()


def read_file(path: str) -> bytes:
    file = Path(path)
    _check_file_bytes(file.stat().st_size)
    return file.read_bytes()


def _is_clutter(name: str) -> bool:
    """Excel keeps a lock file, ~$NAME, beside a workbook that is open."""
    return name.startswith((".", "~$")) or name in _CLUTTER


def _walk(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[str]:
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
                    yield from _walk(Path(entry.path), (*ancestors, real))
                else:
                    yield entry.path.replace(os.sep, "/").removeprefix("./")
    except OSError as error:
        raise UsageError(
            f"Cannot list {folder}: {error.strerror}. Check that you may read it."
        ) from error


def _check_file_bytes(size: int) -> None:
    if size == 0:  # also true of pipes and devices, which could be read for ever
        raise ValueError("the file is empty")
    if size > limits.MAX_FILE_BYTES:
        raise ValueError(f"over the limit of {limits.MAX_FILE_BYTES // 2**20} MiB for one file")


def _in_zip(source: Path) -> tuple[list[str], Read]:
    """The paths of a zip's files, and a reader for them. The zip closes with the reader."""
    unpack = "Unpack it and give the folder."
    try:
        # macOS and Linux write names in UTF-8 without setting the flag that says so.
        archive = zipfile.ZipFile(source, metadata_encoding="utf-8")
    except UnicodeDecodeError as error:
        raise UsageError(f"The names in {source} are not UTF-8. {unpack}") from error
    except (OSError, NotImplementedError, zipfile.BadZipFile) as error:
        raise UsageError(
            f"Cannot read {source} as a zip ({error}). Copy or download it again."
        ) from error

    members = {}
    for member in archive.infolist():
        # Some Windows tools write backslashes. Nothing is extracted, so ".." can do no harm.
        steps = [s for s in member.filename.replace("\\", "/").split("/") if s not in (".", "..")]
        if steps and steps[-1] and not any(map(_is_clutter, steps)):
            members["/".join([source.as_posix(), *steps])] = member
    if any(member.flag_bits & 1 for member in members.values()):
        raise UsageError(f"{source} needs a password. {unpack}")
    size = sum(member.file_size for member in members.values())
    if size > limits.MAX_ZIP_BYTES:
        raise UsageError(
            f"{source} unpacks to {size / limits.GIB:.1f} GiB, over the limit of "
            f"{limits.MAX_ZIP_BYTES / limits.GIB:g} GiB. {unpack}"
        )

    def read(path: str) -> bytes:
        member = members[path]
        _check_file_bytes(member.file_size)
        with archive.open(member) as file:
            return file.read(member.file_size)  # a header that understates gains nothing

    return list(members), read
