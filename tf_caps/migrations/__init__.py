"""Turns what an older release stored into today's form, as it is opened.

A family whose settings have changed has a module here with a function `upgraded`.
"""

from collections.abc import Callable, Mapping
from typing import Any

from tf_caps.errors import UsageError
from tf_caps.migrations import reading, scae, variants

__all__: list[str] = []

FORMAT_VERSION = 3

Settings = dict[str, Any]

_TO_FORMAT_3: dict[str, Callable[[Settings], Settings]] = {
    "scae": scae.upgraded,
    "pcae": scae.upgraded_part_stage,
    "fae_gan": variants.upgraded_editor,
    "mlcr": variants.upgraded_labeller,
    "ccae": variants.upgraded_constellations,
}


def upgraded(model: str, settings: Mapping[str, Any], version: int) -> Settings:
    """The `settings` that format `version` stored for a `model`, as today's config takes them.

    Formats 1 and 2 only ever gained keys, so a key that they lack had its default of format 2.
    """
    if version not in range(1, FORMAT_VERSION + 1):
        raise UsageError(
            f"It has format {version}, and this tf_caps reads formats 1 to {FORMAT_VERSION}. "
            "Upgrade tf_caps."
        )
    if version >= 3:
        return dict(settings)
    return _TO_FORMAT_3.get(model, dict)(reading.upgraded(model, dict(settings)))


def upgraded_options(table: Mapping[str, Any]) -> Settings:
    """The options of the training that wrote the config.json `table`."""
    is_first = table["format_version"] == 1 or table.get("data_rules") == "format-1"
    return table.get("run", {}) | ({"format_1_data": True} if is_first else {})


def predates_ledger(table: Mapping[str, Any]) -> bool:
    """Whether that training noted no digests of its report and figures."""
    return table["format_version"] < 3
