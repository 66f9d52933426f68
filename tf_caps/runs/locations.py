"""Keeps a user's paths out of config.json, which is shared with the run, and finds them again.

Of an absolute path, the file holds the last name. Under "locations" it adds a digest, by which
this user's state folder remembers the whole path, and the route from the run if that tells nothing
more than the command did.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import platformdirs

from tf_caps.errors import UsageError
from tf_caps.replacing import write_atomically

Table = dict[str, Any]

_LOCATIONS = "locations"


def hidden(table: Table, keys: Iterable[str], folder: Path) -> Table:
    """The `table` of the run in `folder`, without the absolute paths that `keys` may hold."""
    locations = {}
    for key, holder in _holders(table, keys):
        if (path := Path(holder[key])).is_absolute():
            digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
            with contextlib.suppress(OSError):  # with no home, the route has to do
                write_atomically(_memory() / digest, os.fsencode(path))
            holder[key] = path.name
            locations[key] = {"route": _route(path, folder.resolve()), "digest": digest}
    return table | {_LOCATIONS: locations} if locations else table


def found(table: Table, folder: Path) -> Table:
    """The inverse of `hidden`. A path that is lost comes back absolute, and leads nowhere."""
    locations = table.pop(_LOCATIONS, {})
    try:
        for key, holder in _holders(table, locations):
            route, digest = Path(locations[key]["route"]), Path(locations[key]["digest"]).name
            if holder[key] == route.name:  # or else it was edited by hand
                places = [Path(os.path.normpath(folder.resolve() / route))]
                with contextlib.suppress(OSError):
                    places.insert(0, Path(os.fsdecode((_memory() / digest).read_bytes())))
                holder[key] = str(next(filter(os.path.exists, places), places[0]))
    except (LookupError, TypeError):
        raise UsageError(f"Its table {_LOCATIONS!r} is damaged. Remove that.") from None
    return table


def _holders(table: Table, keys: Iterable[str]) -> Iterator[tuple[str, Table]]:
    """Each of the `keys` that has text, with the settings or the options that hold it."""
    for key in keys:
        for holder in (table, table.get("run")):
            if isinstance(holder, dict) and isinstance(holder.get(key), str):
                yield key, holder


def _route(path: Path, folder: Path) -> str:
    """It names no folder above the working one. If it would have to, it leads into the run."""
    here = Path.cwd()
    common = next((each for each in (folder, *folder.parents) if each in path.parents), None)
    is_near = common == path.parent or (common and here.name and common.is_relative_to(here))
    return Path(os.path.relpath(path.parent, folder) if is_near else "", path.name).as_posix()


def _memory() -> Path:
    return platformdirs.user_state_path("tf_caps") / _LOCATIONS
