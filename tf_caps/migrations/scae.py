"""The stored settings of scae, of its part stage and of the photo sorter."""

from typing import Any

# The photo sorter stored all the keys of scae, and read these.
_OF_THE_SORTER = (
    *("data", "seed", "steps", "batch_size", "optimizer", "learning_rate", "schedule"),
    *("pixel_range", "channel_axis", "table_encoding", "image_column", "image_shape", "max_side"),
    *("num_clusters", "cluster_evidence", "backbone", "pretrained", "balance"),
)
_DROPPED = ("alpha_bump", "light_view", "backbone", "pretrained")


def upgraded(settings: dict[str, Any]) -> dict[str, Any]:
    if settings.get("backbone"):
        kept = {key: settings[key] for key in _OF_THE_SORTER if key in settings}
        return kept | {"neighbors": settings.get("neighbors") or 1}
    then = {"balance_by_view": False, "even_out": False, "fine_source": "codes"}
    return then | upgraded_part_stage(settings)


def upgraded_part_stage(settings: dict[str, Any]) -> dict[str, Any]:
    return {"deslant": False} | {key: settings[key] for key in settings if key not in _DROPPED}
