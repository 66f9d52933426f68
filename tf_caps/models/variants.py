"""For a family in which one setting chooses among models that each have a config of their own."""

import copy
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

from tf_caps.errors import UsageError
from tf_caps.models.family import AnyFamily

KindT = TypeVar("KindT")


def chosen_kind(
    key: str, kinds: Mapping[str, type[KindT]], settings: Mapping[str, Any]
) -> type[KindT]:
    """The config among `kinds` that `settings[key]` names. Refuses a key that only others have."""
    name = str(settings.get(key)).lower()
    if name not in kinds:
        raise UsageError(f"{key} is {name!r}, but it must be one of {', '.join(kinds)}.")
    for given in sorted(settings.keys() - _keys(kinds[name]) - {key}):
        if owners := [other for other, kind in kinds.items() if given in _keys(kind)]:
            raise UsageError(
                f"{given} is a setting of {key}={' or '.join(owners)}, and this model has "
                f"{key}={name}. Drop it, or set {key}."
            )
    return kinds[name]


def from_recipe(kind: type[KindT], recipe: Mapping[str, Any]) -> KindT:
    """A config with its own part of a `recipe` that serves several kinds."""
    return kind(**{key: recipe[key] for key in _keys(kind) & recipe.keys()})


def with_presets(family: AnyFamily, presets: Mapping[str, Any]) -> AnyFamily:
    """The variant of `family` whose `presets` are of one kind."""
    variant = copy.copy(family)
    variant.presets = presets
    return variant


def _keys(kind: Any) -> set[str]:
    return {field.name for field in fields(kind)}
