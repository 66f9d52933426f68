"""Turns what a user wrote into a config, by the types of its dataclass."""

import dataclasses
import difflib
import json
import math
import numbers
import os
import tomllib
import types
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from tf_caps.errors import UsageError

_DESCRIPTIONS = {
    int: "a whole number",
    float: "a finite number",
    bool: "true or false",
    str: "text",
    types.NoneType: "none",
}
_WORDS = {"true": True, "false": False, "none": None, "null": None}


class Text(str):
    """A value from a command line, to be read as whatever type its key has."""


def typed_settings(config_type: type[Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Checks every key and value of `settings`, and returns the values in their declared types."""
    hints = get_type_hints(config_type)
    kinds = {field.name: hints[field.name] for field in dataclasses.fields(config_type)}
    typed = {}
    for key, value in settings.items():
        if key not in kinds:
            nearest = difflib.get_close_matches(key.lower(), kinds, n=1, cutoff=0)
            fix = f"Did you mean {nearest[0]!r}?" if nearest else "This model takes none here."
            raise UsageError(f"There is no setting {key!r}. {fix}")
        try:
            typed[key] = _convert(value, kinds[key])
        except ValueError:
            raise UsageError(
                f"{key} is {value!r}, but it must be {_describe(kinds[key])}."
            ) from None
    return typed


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


def _convert(value: Any, kind: Any) -> Any:
    """Returns `value` as a `kind`, or raises ValueError."""
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        # None goes first, or `str | None` would take the word "none" for text.
        for option in sorted(options, key=lambda option: option is not types.NoneType):
            try:
                return _convert(value, option)
            except ValueError:
                continue
    elif origin is Literal:
        for option in options:
            if str(value) == str(option):
                return option
    elif origin is tuple:
        return _convert_tuple(value, options)
    else:
        return _convert_scalar(value, kind)
    raise ValueError(value)


def _convert_tuple(value: Any, kinds: tuple[Any, ...]) -> tuple[Any, ...]:
    if isinstance(value, Text):
        items = value.strip(" []()").split(",")
        value = [Text(item.strip(" '\"")) for item in items if item.strip()]
    if not isinstance(value, list | tuple):
        raise ValueError(value)
    if kinds[-1] is Ellipsis:
        kinds = kinds[:1] * len(value)
    return tuple(_convert(item, kind) for item, kind in zip(value, kinds, strict=True))


def _convert_scalar(value: Any, kind: type[Any]) -> Any:
    if kind is str and isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, Text) and kind in (int, float):
        value = kind(value)
    elif isinstance(value, Text) or (isinstance(value, str) and kind is types.NoneType):
        value = _WORDS.get(value.lower(), value)  # TOML has no null, so "none" stands for it

    if kind in (bool, types.NoneType) and isinstance(value, kind):
        return value
    if kind is int and isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return int(value)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if kind is float and is_number and math.isfinite(value):
        return float(value)
    raise ValueError(value)


def _describe(kind: Any) -> str:
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return ", or ".join(map(_describe, options))
    if origin is Literal:
        return "one of " + ", ".join(map(str, options))
    if origin is tuple:
        count = "" if options[-1] is Ellipsis else f"{len(options)} "
        each = " or ".join(dict.fromkeys(_describe(o) for o in options if o is not Ellipsis))
        return f"a list of {count}values, each {each}"
    return _DESCRIPTIONS[kind]
