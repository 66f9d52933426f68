"""The stored settings of faces."""

from typing import Any


def upgraded_editor(settings: dict[str, Any]) -> dict[str, Any]:
    return settings


def upgraded_labeller(settings: dict[str, Any]) -> dict[str, Any]:
    return settings
