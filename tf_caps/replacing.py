"""Writing files so that nothing is lost.

A file is replaced only by a whole successor, and only if its bytes are still those that we wrote.
Each folder's hidden ledger says which those are. It holds nothing but digests of names and of
contents, so it tells no secret and stays true when the folder is moved or copied. It is only ever
added to, so processes need no lock. Without it, no file is ours.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import secrets
import stat
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from tf_caps.errors import UsageError

StrPath = str | os.PathLike[str]
#: For the digest of a file's name, those of the contents that we have written under that name.
_Ledger = dict[str, set[str]]

LEDGER = ".tf-caps-written"

_PARTIAL = ".partial-"
_SORTED = "sorted"
_DIGITS = 32
# Of the files that we write, only these could be read from a folder of inputs.
_READABLE = (".png", ".npy", ".pdf")


class Writer:
    """Writes the outputs of one command.

    Args:
        overwrite: allows replacing files that we did not write, or that were changed since.
        inputs: the files and folders that the command reads, which are never replaced.
    """

    def __init__(self, overwrite: bool = False, inputs: Sequence[StrPath] = ()) -> None:
        self._overwrite = overwrite
        self._inputs = {_real(Path(each).expanduser()) for each in inputs}
        self._ledgers: dict[Path, _Ledger] = {}

    def check(self, path: Path) -> None:
        """Raises unless `path` may be written. Call it before long work; writing calls it again."""
        real = _real(path)
        self.check_folder(real.parent)
        if not os.path.lexists(real):
            return
        if not real.is_file():
            kind = "a folder" if real.is_dir() else "no ordinary file"
            raise UsageError(f"{path} is {kind}. Give the name of a file.")
        may_be_read = real.suffix.lower() in _READABLE and self._inputs.intersection(real.parents)
        if real in self._inputs or (may_be_read and not self._wrote(real)):
            raise UsageError(
                f"{path} is one of the inputs, which are never replaced. Write elsewhere."
            )
        if not (self._overwrite or self._wrote(real) or real.stat().st_size == 0):
            raise UsageError(
                f"{path} exists, and was not written by tf_caps or has been changed since. "
                "Keep it under another name, or pass --overwrite to replace it."
            )

    def check_folder(self, folder: Path) -> None:
        """Raises unless `folder` can be made and written in."""
        there = next(each for each in (folder, *folder.parents) if each.exists())
        if not there.is_dir():
            raise UsageError(f"{there} is a file. Give a folder, or write elsewhere.")
        if not os.access(there, os.W_OK | os.X_OK):
            raise UsageError(f"{there} is read-only. Write elsewhere.")

    @contextlib.contextmanager
    def writing(self, path: Path, is_lasting: bool = True) -> Iterator[Path]:
        """As `replacing`, under the rule. The file is then known as ours."""
        self.check(path)
        with replacing(path, is_lasting) as partial:
            yield partial
            self.check(path)
            real = _real(path)
            # Before the renaming, so that no crash leaves a file of ours unlisted.
            if not _is_listed(real, self._ledgers.get(real.parent, {}), partial):
                _enter(real, partial)

    def write(self, path: Path, content: str | bytes) -> None:
        with self.writing(path) as partial:
            partial.write_bytes(_as_bytes(content))

    def add(self, path: Path, content: bytes) -> bool:
        """Writes a new file. Returns False if the name is taken, even by another process's."""
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            return False
        try:
            with replacing(path, is_lasting=False) as partial:
                partial.write_bytes(content)
                _enter(_real(path), partial)
        except BaseException:
            path.unlink()
            raise
        return True

    def _wrote(self, path: Path) -> bool:
        """As `is_ours`, but a ledger that grows with each file is read again only on a miss."""
        if _is_listed(path, self._ledgers.get(path.parent, {})):
            return True
        self._ledgers[path.parent] = _ledger(path.parent)
        return _is_listed(path, self._ledgers[path.parent])


def is_ours(path: StrPath) -> bool:
    """Whether a `Writer` wrote this file, and its bytes are still the same.

    The file is read only if its folder's ledger knows its name, so asking of every input is cheap.
    """
    real = _real(path)
    return _is_listed(real, _ledger(real.parent))


def mark_sorted(folder: Path) -> None:
    """Notes that `folder` takes copies of inputs, which may serve as data again."""
    if not is_sorted(folder):
        _append(folder, _SORTED)


def is_sorted(folder: Path) -> bool:
    return _SORTED in _ledger(folder)


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    """The names to try for something new: a.png, a-2.png, a-3.png, ...

    Under `functools.cache` it goes on where it stopped, which keeps many equal stems quick.
    """
    yield stem + suffix
    yield from (f"{stem}-{number}{suffix}" for number in itertools.count(2))


@contextlib.contextmanager
def replacing(path: Path, is_lasting: bool = True) -> Iterator[Path]:
    """Yields a path to write to, whose file becomes `path` if the block ends without an error.

    It asks no ledger, and so is for a run's own files. A link keeps pointing at the file, which
    keeps its mode. If it `is_lasting`, it is on the disk by then, which is too slow for thousands.
    """
    path = _real(path)
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_PARTIAL}{secrets.token_hex(4)}-{path.name[-50:]}")
    try:
        partial.touch(0o600 if path.exists() else 0o666, exist_ok=False)
        yield partial
        if is_lasting:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        _copy_access(path, partial)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # a folder that holds something by now stays
            for folder in new_folders:
                folder.rmdir()
        raise


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(_as_bytes(content))


def remove_partial_files(folder: Path) -> None:
    """Removes what killed processes were writing in `folder`."""
    for path in folder.glob(f"{_PARTIAL}*"):
        path.unlink()


def _real(path: StrPath) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def _as_bytes(content: str | bytes) -> bytes:
    # A file name that is not valid UTF-8 reaches us with lone surrogates.
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def _copy_access(old: Path, new: Path) -> None:
    if not old.exists():
        return
    status = old.stat()
    with contextlib.suppress(OSError, AttributeError):  # not for every user, nor on Windows
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    with contextlib.suppress(PermissionError):  # some file systems have no modes
        new.chmod(stat.S_IMODE(status.st_mode))


def _name_digest(path: Path) -> str:
    name = unicodedata.normalize("NFC", path.name)  # macOS may spell a copied name otherwise
    return hashlib.sha256(_as_bytes(name)).hexdigest()[:_DIGITS]


def _content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGITS]


def _is_listed(path: Path, ledger: _Ledger, content: Path | None = None) -> bool:
    """Whether the name of `path` is listed with its bytes, or with those of the file `content`."""
    content, known = content or path, ledger.get(_name_digest(path), ())
    try:
        return bool(known) and content.is_file() and _content_digest(content) in known
    except OSError:
        return False


def _enter(path: Path, content: Path) -> None:
    _append(path.parent, f"{_name_digest(path)} {_content_digest(content)}")


def _append(folder: Path, line: str) -> None:
    ledger = folder / LEDGER
    if not ledger.is_symlink():
        # Another user's ledger may be closed to us. Our file then counts as a stranger's.
        with contextlib.suppress(PermissionError), ledger.open("ab") as file:
            # The line break comes first, so that a line that was cut short spoils no other.
            file.write(f"\n{line}".encode())


def _ledger(folder: Path) -> _Ledger:
    file = folder / LEDGER
    try:
        status = file.stat()
        return _parsed(file, status.st_size, status.st_mtime_ns) if file.is_file() else {}
    except OSError:
        return {}


@functools.lru_cache(16)
def _parsed(file: Path, *version: int) -> _Ledger:
    ledger: _Ledger = {}
    for line in file.read_text("ascii", errors="replace").splitlines():
        name, _, content = line.partition(" ")
        ledger.setdefault(name, set()).add(content)
    return ledger
