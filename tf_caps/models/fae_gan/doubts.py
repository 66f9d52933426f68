"""Which edits a run makes badly, by its own scores on held-out faces."""

from collections.abc import Mapping
from typing import Any

_SHOWN = 0.5  # of how often the judge sees that state in real faces, which for a rare one is low
_REAL = 0.4


def doubt(scores: Mapping[str, Any], name: str, level: float | None = None) -> str | None:
    """What speaks against setting an attribute to `level`, or against flipping it."""
    way = "edit" if level is None else "add" if level > 0 else "remove"
    shown, real = scores.get(f"{way}_accuracy/{name}"), scores.get(f"realism/{name}")
    usual = scores.get(f"{way}_accuracy_real/{name}", 1.0)
    if shown is not None and shown < _SHOWN * usual:
        return f"its judge saw the change in only {shown:.0%} of held-out faces"
    if real is not None and real < _REAL:
        return f"its edits of held-out faces were easily told from real ones (realism {real:.2f})"
    return None
