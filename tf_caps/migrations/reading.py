"""The stored settings on how pictures are read, which several families share."""

from typing import Any


def upgraded(model: str, settings: dict[str, Any]) -> dict[str, Any]:
    settings.pop("data_rules", None)  # `Record` keeps it with the options of the run
    if model in ("scae", "pcae"):
        settings.setdefault("ground", "scene")
    return settings
