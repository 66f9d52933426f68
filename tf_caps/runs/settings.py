"""Reads a file of settings."""

import json
import tomllib
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from tf_caps.errors import UsageError


def read_settings(path: Path) -> dict[str, Any]:
    """Reads a table of settings from a .json or .toml file."""
    read_json = partial(json.loads, object_pairs_hook=_without_repeats)
    readers: dict[str, Any] = {".json": read_json, ".toml": tomllib.loads}
    if path.suffix.lower() not in readers:
        raise UsageError(f"Cannot read settings from {path}. Give a .json or .toml file.")
    try:
        table = readers[path.suffix.lower()](path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid {path.suffix[1:].upper()}: {error}.") from None
    if not isinstance(table, dict):
        raise UsageError(f'{path} must hold a table of settings, such as {{"steps": 100}}.')
    return table


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would quietly keep the last of two values; TOML refuses them."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{key!r} is given {count} times. Keep one")
    return dict(pairs)
