"""The types of settings, and how what a user wrote becomes one. pydantic does the checking."""

import contextlib
import dataclasses
import difflib
import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import AfterValidator, BeforeValidator, ConfigDict, TypeAdapter, ValidationError

from tf_caps.errors import UsageError

_NAMES = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text"}
_SCALAR: TypeAdapter[Any] = TypeAdapter(int | float | bool)


def must_be(wanted: str, holds: Callable[[Any], bool]) -> AfterValidator:
    """A limit on a setting, for `Annotated`."""

    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(f"is {value!r}, but it must be {wanted}")
        return value

    return AfterValidator(check)


def within(low: float, high: float, unit: str = "") -> AfterValidator:
    return must_be(f"from {low} to {high}{unit}", lambda value: low <= value <= high)


_AT_MOST = must_be("at most 1,000,000", lambda value: value <= 10**6)
Count = Annotated[int, must_be("above 0", lambda value: value > 0), _AT_MOST]
CountOrZero = Annotated[int, must_be("0 or more", lambda value: value >= 0), _AT_MOST]
#: Of layers. They are made before any of their weights, whose sizes are otherwise what is checked.
Depth = Annotated[int, within(0, 200)]
Positive = Annotated[float, must_be("above 0", lambda value: value > 0)]
NonNegative = Annotated[float, must_be("0 or more", lambda value: value >= 0)]
Share = Annotated[float, within(0, 1)]
ShareBelowOne = Annotated[float, must_be("0 or more, and below 1", lambda value: 0 <= value < 1)]


#: What a whole number holds that was given as "auto", until the data decides it.
AUTO = -1
OrAuto = BeforeValidator(lambda value: AUTO if str(value).lower() == "auto" else value)


class Text(str):
    """A value from a command line, to be read as whatever type its key has."""


def typed_settings(
    config_type: type, settings: Mapping[str, Any], strict: bool = True
) -> dict[str, Any]:
    """Checks every key and value of `settings`, and returns the values in their declared types.

    Unless `strict`, a value may have any type that converts without loss, such as 1 for true.
    """
    fields, typed = _fields(config_type), {}
    for key, value in settings.items():
        if key not in fields:
            nearest = difflib.get_close_matches(key.lower(), fields, n=1, cutoff=0)
            fix = f"Did you mean {nearest[0]!r}?" if nearest else "This model takes none here."
            raise UsageError(f"There is no setting {key!r}. {fix}")
        typed[key] = _typed(key, value, *fields[key], strict)
    return typed


@cache
def _fields(config_type: type[Any]) -> dict[str, tuple[Any, TypeAdapter[Any]]]:
    kinds, limited = (get_type_hints(config_type, include_extras=each) for each in (False, True))
    rules = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    keys = (field.name for field in dataclasses.fields(config_type))
    return {key: (kinds[key], TypeAdapter(limited[key], config=rules)) for key in keys}


def _typed(key: str, value: Any, kind: Any, adapter: TypeAdapter[Any], strict: bool) -> Any:
    if get_origin(kind) is Literal:
        value = next((option for option in get_args(kind) if str(option) == str(value)), value)
    for reading in _readings(value):
        try:
            return adapter.validate_python(reading, strict=strict)
        except ValidationError as error:
            if limit := error.errors()[0].get("ctx", {}).get("error"):
                raise UsageError(f"{key} {limit}.") from None
    raise UsageError(f"{key} is {value!r}, but it must be {_describe(kind)}.")


def _readings(value: Any) -> Iterator[Any]:
    """What `value` may mean. TOML has no null, so the word "none" stands for it everywhere."""
    if isinstance(value, str) and value.lower() in ("none", "null"):
        yield None
    yield _plain(value)
    if isinstance(value, Text):
        items = [item.strip(" '\"") for item in value.strip(" []()").split(",") if item.strip()]
        yield tuple(items)
        with contextlib.suppress(ValidationError):
            yield tuple(map(_SCALAR.validate_python, items))
            yield _SCALAR.validate_python(value)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if isinstance(value, Text | os.PathLike):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value


def _describe(kind: Any) -> str:
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return ", or ".join(map(_describe, options))
    if origin is Literal:
        return "one of " + ", ".join(map(str, options))
    if origin is tuple:
        count = "" if options[-1] is Ellipsis else f"{len(options)} "
        return f"a list of {count}values, each {_describe(options[0])}"
    return "none" if kind is NoneType else _NAMES.get(kind, str(kind))
