"""What a table of the manual consists of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tf_caps.models import get_family
from tf_caps.runs.record import Options, Record

Scores = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """One training.

    Attributes:
        data: as for train.py, or starting with a flag of reproduce.py. None is the preset's.
        condition: makes harder data, from the loaded data and the config. Its `repr` must tell it
            from others.
    """

    name: str
    preset: str
    data: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    condition: Callable[[Any, Any], Any] | None = None

    def record(self, model: str, sources: Mapping[str, str], split: str = "test") -> Record:
        family = get_family(model).variant(self.preset, self.settings)
        config = replace(family.presets[self.preset], **self.settings)
        source, slash, rest = (self.data or config.data).partition("/")
        config = replace(config, data=sources.get(source, source) + slash + rest)
        return Record(model, config, Options(self.preset, split))

    def with_seeds(self, count: int) -> list["Row"]:
        return [
            replace(self, name=f"{self.name}, seed {n}", settings={**self.settings, "seed": n})
            for n in range(count)
        ]


@dataclass(frozen=True)
class Table:
    """`more_scores` takes a finished model, its data and its scores, and adds columns."""

    model: str
    columns: Sequence[str]
    rows: Sequence[Row]
    more_scores: Callable[[Any, Any, Scores], Scores] | None = None


def markdown(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    def cell(value: Any) -> str:
        return f"{value:.4f}" if isinstance(value, float) else str(value)

    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(cell, cells))} |" for cells in lines)
