"""The result of one section of the benchmark."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Row:
    """The cost of one call of one version."""

    name: str
    median_ms: float
    lower_quartile_ms: float
    upper_quartile_ms: float
    calls: int
    peak_mb: float | None  # None where the system does not tell
    ratio: float  # the median over that of the first row


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    rows: list[Row]

    def markdown(self) -> str:
        lines = [f"### {self.title}", "", self.note, ""]
        lines.append(
            "| | Median, ms | Quartiles, ms | Calls | Peak memory, MB | Time / first row |"
        )
        lines.append("|---|--:|--:|--:|--:|--:|")
        for row in self.rows:
            median, lower, upper, _, peak, ratio = map(_rounded, astuple(row)[1:])
            lines.append(
                f"| {row.name} | {median} | {lower} to {upper} | {row.calls} | {peak} | {ratio} |"
            )
        return "\n".join(lines)


def _rounded(number: float | None) -> str:
    if number is None:
        return "n/a"
    return f"{number:,.{2 if number < 10 else 1 if number < 100 else 0}f}"
