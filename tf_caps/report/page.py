"""Lays a report out as one HTML page that needs no other file."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd
from matplotlib.figure import Figure

from tf_caps.report.content import Panel, Picture, Report, Score, Verdict

_DPI = 130
_CURVES_PER_ROW = 3

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2430; background: #fff; margin: 0; }
main { max-width: 60rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; overflow-wrap: anywhere; }
h1 { font-size: 1.7rem; line-height: 1.2; margin: 0 0 .75rem; }
h2, summary { font-size: 1.2rem; font-weight: 600; margin: 2.25rem 0 .4rem; }
summary { cursor: pointer; }
p, figcaption { max-width: 46rem; }
figure { margin: 0; }
figcaption, .meaning { color: #525a6b; }
img { display: block; max-width: 100%; height: auto; margin-top: .75rem; }
table { border-collapse: collapse; width: 100%; }
tr { border-top: 1px solid #e2e5ec; }
th, td { padding: .4rem 1rem .4rem 0; text-align: left; vertical-align: baseline; }
th { font: .9rem ui-monospace, monospace; width: 16rem; }
.value { font-weight: 600; font-variant-numeric: tabular-nums; min-width: 5rem; }
.warning { background: #fff4dc; border-left: 4px solid #d98e04; padding: .6rem .9rem; }
.verdict { background: #eef1f6; border-left: 4px solid #6b7590; padding: .6rem .9rem; }
.worked { background: #e6f5e9; border-color: #2b8a3e; }
.partly { background: #fff4dc; border-color: #d98e04; }
.failed { background: #fde8e8; border-color: #c92a2a; }
@media (max-width: 40rem) {
  tr { display: flex; flex-wrap: wrap; justify-content: space-between; padding: .4rem 0; }
  th, td, .value { padding: 0; width: auto; min-width: 0; }
  .meaning { width: 100%; font-size: .9rem; }
}
"""


@dataclass(frozen=True)
class Page:
    """The text of report.html, and the PNG files that it embeds, by the names of their pictures."""

    html: str
    figures: Mapping[str, bytes]


def render_page(report: Report, settings: Mapping[str, object]) -> Page:
    """The page of `report`, which ends with a folded table of `settings`."""
    figures = {picture.name: _png(picture.figure) for picture in report.pictures}
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(report.title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n<main>",
        f"<h1>{escape(report.title)}</h1>",
        _verdict(report.verdict) if report.verdict else "",
        f"<p>{escape(report.summary)}</p>",
        *(f'<p class="warning" role="alert">{escape(text)}</p>' for text in report.warnings),
        _scores(report.scores),
        *(_section(panel, panel.html) for panel in report.panels),
        *(_picture(picture, figures[picture.name]) for picture in report.pictures),
        _settings(settings),
        "</main>\n</body>\n</html>\n",
    ]
    return Page("\n".join(lines), figures)


def loss_curves(history: pd.DataFrame) -> Picture:
    """A panel for each term of a history, whose other columns are "step" and "seconds"."""
    names = history.columns.drop(["step", "seconds"], errors="ignore")
    columns = min(len(names), _CURVES_PER_ROW)
    rows = math.ceil(len(names) / columns)
    figure = Figure(figsize=(3 * columns, 1.9 * rows + 0.3), layout="constrained")
    for place, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, columns, place)
        axes.plot(history["step"], history[name], lw=1.2, marker="." if len(history) < 20 else "")
        axes.set_title(name, fontsize=10)
        axes.tick_params(labelsize=8)
        axes.locator_params(axis="x", integer=True, nbins=4, min_n_ticks=1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("step", fontsize=10)
    caption = (
        "The loss on training batches, and its terms before they are weighted. "
        "Each point is the mean over the steps since the point before. A curve that still falls "
        "at the end asks for more steps; those of two rival networks need not fall."
    )
    return Picture("loss_curves", "Loss curves", caption, figure)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=_DPI, bbox_inches="tight")
    return buffer.getvalue()


def _verdict(verdict: Verdict) -> str:
    return (
        f'<p class="verdict {verdict.outcome}"><strong>{verdict.headline}</strong> '
        f"{escape(verdict.evidence)}<br><strong>Next:</strong> {escape(verdict.advice)}</p>"
    )


def _scores(scores: Sequence[Score]) -> str:
    rows = "\n".join(
        f'<tr><th scope="row">{escape(score.key)}</th><td class="value">{escape(score.value)}</td>'
        f'<td class="meaning">{escape(score.meaning)}</td></tr>'
        for score in scores
    )
    return f"<h2>Scores</h2>\n<table>\n{rows}\n</table>" if scores else ""


def _picture(picture: Picture, png: bytes) -> str:
    source = "data:image/png;base64," + base64.b64encode(png).decode()
    return _section(picture, f'<img alt="{escape(picture.title)}" src="{source}">')


def _section(about: Panel | Picture, html: str) -> str:
    return (
        f'<h2 id="{escape(about.name)}">{escape(about.title)}</h2>\n<figure>\n'
        f"<figcaption>{escape(about.caption)}</figcaption>\n{html}\n</figure>"
    )


def _settings(settings: Mapping[str, object]) -> str:
    rows = "\n".join(
        f'<tr><th scope="row">{escape(key)}</th><td>{escape(str(value))}</td></tr>'
        for key, value in settings.items()
    )
    return f"<details>\n<summary>Settings</summary>\n<table>\n{rows}\n</table>\n</details>"
