"""The stored settings of gcae."""

from typing import Any


def upgraded(settings: dict[str, Any]) -> dict[str, Any]:
    return settings
