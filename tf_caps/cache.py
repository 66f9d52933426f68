"""The folder for what can be made again: compiled ops, and a backbone's features."""

import os
import tempfile
from pathlib import Path


def preferred_cache() -> Path:
    """Where the user's environment says that it is. It may not be writable."""
    if os.environ.get("TF_CAPS_CACHE"):
        return Path(os.environ["TF_CAPS_CACHE"]).absolute()
    # Unlike Path.home(), expanduser does not raise for a user who has no home.
    home_cache = os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("XDG_CACHE_HOME") or home_cache) / "tf_caps"


def cache_folder() -> Path:
    """The preferred folder if it can be written, and otherwise a private temporary one."""
    preferred = preferred_cache()
    try:
        if preferred.is_absolute():
            preferred.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=preferred).close()
            return preferred
    except OSError:
        pass
    if not hasattr(os, "getuid"):  # Windows, where the temporary folder is the user's own
        return Path(tempfile.gettempdir())
    fallback = Path(tempfile.gettempdir()) / f"tf_caps-{os.getuid()}"
    fallback.mkdir(mode=0o700, exist_ok=True)
    status = fallback.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:  # code is loaded from here
        raise PermissionError(f"{preferred} cannot be written, and {fallback} is not private")
    return fallback
