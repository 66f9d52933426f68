"""Writing files so that a failure leaves what was there."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

StrPath = str | os.PathLike[str]

_PARTIAL = ".partial-"


@contextlib.contextmanager
def replacing(path: Path, is_lasting: bool = True) -> Iterator[Path]:
    """Yields a path to write to, whose file becomes `path` if the block ends without an error.

    If it `is_lasting`, it is on the disk by then, which is too slow for thousands of files.
    """
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_PARTIAL}{os.getpid()}-{path.name[-50:]}")
    try:
        yield partial
        if is_lasting:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # a folder that holds something by now stays
            for folder in new_folders:
                folder.rmdir()
        raise


def write_atomically(path: Path, content: str | bytes) -> None:
    # A file name that is not valid UTF-8 reaches us with lone surrogates.
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with replacing(path) as partial:
        partial.write_bytes(data)


def remove_partial_files(folder: Path) -> None:
    """Removes what killed processes were writing in `folder`."""
    for path in folder.glob(f"{_PARTIAL}*"):
        path.unlink()
