"""The names of yes-or-no labels, and the codes that tables give them."""

import difflib
import logging
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tf_caps.data.listing import caseless
from tf_caps.errors import UsageError

logger = logging.getLogger(__name__)

UNKNOWN = -1

# Ways of writing a cell, which must be told apart before the table as a whole has a meaning.
_PRESENT, _FALSE, _ZERO, _MINUS_ONE, _BLANK, _MISSING, _OTHER = range(7)
_MEANING = np.array([1, 0, 0, 0, UNKNOWN, UNKNOWN], np.int8)
_CODES = {
    **dict.fromkeys(["1", "true", "yes", "y"], _PRESENT),
    **dict.fromkeys(["false", "no", "n"], _FALSE),
    **dict.fromkeys(["9", "999", "na", "n/a", "#n/a", "nan", "null", "?"], _MISSING),
    **dict.fromkeys(["-1", "\N{MINUS SIGN}1"], _MINUS_ONE),
    "0": _ZERO,
    "": _BLANK,
}
_ADVICE = "Write 1 for present, 0 for absent, and nothing for unknown."


def key(name: str) -> str:
    """What two spellings of a name share, if they differ in case, spaces or underscores."""
    return re.sub(r"[\s_]", "", caseless(name))


def choose(known: Sequence[str], wanted: Sequence[str], source: str) -> list[int]:
    """The position in `known` of each `wanted` name; every position if none is wanted."""
    positions = {key(name): position for position, name in enumerate(known)}
    chosen: list[int] = []
    for name in wanted:
        if key(name) not in positions:
            nearest = difflib.get_close_matches(key(name), positions, n=1, cutoff=0)[0]
            raise UsageError(
                f"{source} has no label {name!r}. The nearest is {known[positions[nearest]]}."
            )
        if positions[key(name)] in chosen:
            raise UsageError(f"The label {name} is asked for twice. Name it once.")
        chosen.append(positions[key(name)])
    return chosen or list(range(len(known)))


def place(row: tuple[str, int]) -> str:
    """Words for an entry of a table's index: its file and row number."""
    return f"row {row[1]} of {row[0]}"


def decode(
    cells: pd.DataFrame, wanted: Sequence[str], source: str
) -> tuple[tuple[str, ...], np.ndarray]:
    """The names and int8 values [n,C] of the `wanted` columns, or of all that hold labels.

    Args:
        cells: strings under their headers, indexed by (file, row number).
        wanted: names of columns, or none.
        source: names the data in messages.
    """
    if not len(cells.columns):
        raise UsageError(f"{source} has no column of labels. Add one. {_ADVICE}")
    codes = np.stack([_read_codes(column) for _, column in cells.items()], axis=1)
    known, other = (codes < _BLANK).sum(axis=0), (codes == _OTHER).sum(axis=0)
    are_labels = (known > 0) & (known >= other)  # a few odd cells are slips; many, another subject
    if wanted:
        chosen = choose(list(cells.columns), wanted, source)
    else:
        chosen = np.flatnonzero(are_labels).tolist() or np.flatnonzero(other).tolist()
        if not chosen:
            raise UsageError(f"Every label of {source} is unknown. {_ADVICE}")

    for column in chosen:
        if other[column]:
            row = int(np.argmax(codes[:, column] == _OTHER))
            raise UsageError(
                f"{cells.columns[column]} is {cells.iat[row, column][:40]!r} in "
                f"{place(cells.index[row])}, which is not a label. {_ADVICE}"
            )
    _check_one_reading(cells.index, codes[:, are_labels & (other == 0)], source)
    if not wanted and (left_out := list(cells.columns[~are_labels])):
        logger.warning("Left out columns that are not yes-or-no labels: %s.", ", ".join(left_out))
    return tuple(cells.columns[chosen]), _MEANING[codes[:, chosen]]


def are_codes(column: pd.Series) -> bool:
    """Whether every cell could be a label."""
    return bool((_read_codes(column) != _OTHER).all())


def _read_codes(column: pd.Series) -> np.ndarray:
    positions, spellings = pd.factorize(column)
    numbers = pd.to_numeric(spellings.str.replace(",", "."), errors="coerce")
    codes = [
        _CODES.get(cell.lower() if np.isnan(number) else f"{number + 0:.17g}", _OTHER)
        for cell, number in zip(spellings, numbers, strict=True)
    ]
    return np.array(codes, np.int8)[positions]


def _check_one_reading(rows: pd.Index, codes: np.ndarray, source: str) -> None:
    first = {
        code: place(rows[np.argmax(found)])
        for code in (_FALSE, _ZERO, _MINUS_ONE, _BLANK)
        if (found := (codes == code).any(axis=1)).any()
    }
    for code, spelling in ((_ZERO, "0"), (_FALSE, "false or no")):
        if code in first and _MINUS_ONE in first:
            raise UsageError(
                f"The labels hold both -1 ({first[_MINUS_ONE]}) and {spelling} ({first[code]}), "
                f"so either could mean absent and the other unknown. {_ADVICE}"
            )
    if list(first) == [_BLANK]:
        raise UsageError(
            f"No label of {source} is marked absent, so an empty cell ({first[_BLANK]}) could "
            f"mean absent or unknown. {_ADVICE}"
        )
