"""The one line that says what was found in a user's data, and what was left out."""

import logging
import os
from collections.abc import Sequence

logger = logging.getLogger(__name__)

_NAMES_SHOWN = 5


def announce(found: str, left_out: Sequence[str] = (), other_files: Sequence[str] = ()) -> None:
    """It is a warning if more is `left_out`, in words, than the paths of `other_files`."""
    notes = "; ".join([*left_out, *some(other_files, "file of another kind")])
    level = logging.WARNING if left_out else logging.INFO
    logger.log(level, "Found %s.%s", found, notes and f" Left out {notes}.")


def some(paths: Sequence[str], kind: str) -> list[str]:
    """One note on `paths`, each of which is a `kind`; or none if there are none."""
    if len(paths) < 2:
        return [f"one {kind}, {printable(path)}" for path in paths]
    first, space, rest = kind.partition(" ")
    plural = first.replace("'s", "s'") if "'" in first else f"{first}s"
    return [f"{len(paths):,} {plural}{space}{rest}, such as {printable(paths[0])}"]


def listed(names: Sequence[str] | None, kind: str) -> str:
    if not names:
        return f"no {kind}"
    more = ", ..." * (len(names) > _NAMES_SHOWN)
    return f"{len(names):,} {kind} ({', '.join(names[:_NAMES_SHOWN])}{more})"


def printable(path: str) -> str:
    """A path that can be written as UTF-8. Other bytes are spelled out, so two names stay two."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
