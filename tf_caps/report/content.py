"""What a report holds, apart from how it is laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure

from tf_caps.report.drawing import image_rows


@dataclass(frozen=True)
class Score:
    """A row of the table of scores: a key of metrics.json, its value and what it means."""

    key: str
    value: str
    meaning: str


def score_rows(meanings: Mapping[str, str], metrics: Mapping[str, Any], form: str) -> list[Score]:
    """A row for each key of `meanings` that was measured, with its value in the format `form`."""
    measured = (key for key in meanings if key in metrics)
    return [Score(key, format(metrics[key], form), meanings[key]) for key in measured]


def split_in_words(split: str, shown: str, trained_on: str, synthetic: bool = False) -> str:
    """Names the data that is `shown` only where the model was trained on other data."""
    source = "" if shown == trained_on else f" of {shown}"
    return f"the {split} split{source}{' (synthetic)' * synthetic}"


@dataclass(frozen=True)
class Picture:
    """A figure, saved as figures/NAME.png, with a caption that says what to look for."""

    name: str
    title: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Tiles:
    """As a `Picture`, for labelled `rows` of images [n,H,W,1 or 3] in [0, 1].

    On the page the labels are text, so they show in any script, and can be searched and copied.
    """

    name: str
    title: str
    caption: str
    rows: Mapping[str, np.ndarray]

    @property
    def figure(self) -> Figure:
        return image_rows(self.rows)


@dataclass(frozen=True)
class Panel:
    """An interactive part of the page. `html` goes in as it is, so `render` it from a template."""

    name: str
    title: str
    caption: str
    html: str


Outcome = Literal["worked", "partly", "failed", "unchecked"]

_HEADLINES = {
    "worked": "This run worked.",
    "partly": "This run worked in part.",
    "failed": "This run did not work.",
    "unchecked": "Only you can tell whether this run worked.",
}


@dataclass(frozen=True)
class Verdict:
    """Whether a run worked, the `evidence` by which one can tell, and `advice` on what is next."""

    outcome: Outcome
    evidence: str
    advice: str

    @property
    def headline(self) -> str:
        return _HEADLINES[self.outcome]

    def __str__(self) -> str:
        return f"{self.headline} {self.evidence} {self.advice}"


def graded(
    score: float, trivial: float, good: float, evidence: str, if_good: str, if_not: str
) -> Verdict:
    """A run has worked in part if its `score` is half way from a `trivial` one to a `good` one."""
    way = (score - trivial) / (good - trivial) if good != trivial else 0
    if way >= 1:
        return Verdict("worked", evidence, if_good)
    return Verdict("partly" if way >= 0.5 else "failed", evidence, if_not)


@dataclass(frozen=True)
class Report:
    """`summary` says what was trained, on what, and how well.

    Only `Panel.html` is not text. In captions, warnings and advice, backticks mark code.
    """

    title: str
    summary: str
    scores: Sequence[Score]
    pictures: Sequence[Picture | Tiles]
    warnings: Sequence[str] = ()
    panels: Sequence[Panel] = ()
    verdict: Verdict | None = None
