"""The stored settings of scae."""

from typing import Any


def upgraded(settings: dict[str, Any]) -> dict[str, Any]:
    return settings


def upgraded_part_stage(settings: dict[str, Any]) -> dict[str, Any]:
    return settings
