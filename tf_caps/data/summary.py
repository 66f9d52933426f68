"""The one line that says what was found in a user's data."""

import logging
from collections.abc import Iterable, Mapping, Sequence, Sized

from tf_caps.data.images.layout import some
from tf_caps.data.images.parts import Part

logger = logging.getLogger(__name__)

_NAMES_SHOWN = 5


def announce(found: str, parts: Iterable[Part] = (), left_out: Sequence[str] = ()) -> None:
    """It is a warning if more is left out than files that are not images."""
    parts = list(parts)
    notes = [*(note for part in parts for note in part.left_out), *left_out]
    level = logging.WARNING if notes else logging.INFO
    if others := [path for part in parts for path in part.other_files]:
        notes.append(some(others, "file of another kind"))
    logger.log(level, "Found %s.%s", found, f" Left out {'; '.join(notes)}." * bool(notes))


def in_splits(kind: str, source: str, splits: Mapping[str, Sized], given: Iterable[str]) -> str:
    """Words for the sizes of `splits`, of which those not `given` were cut from the others."""
    sizes = (
        f"{len(own):,} {name}{' (held out)' * (name not in given)}" for name, own in splits.items()
    )
    return f"{sum(map(len, splits.values())):,} {kind} in {source}: {', '.join(sizes)}"


def listed(names: Sequence[str] | None, kind: str) -> str:
    if not names:
        return f"no {kind}"
    more = ", ..." * (len(names) > _NAMES_SHOWN)
    return f"{len(names):,} {kind} ({', '.join(names[:_NAMES_SHOWN])}{more})"
