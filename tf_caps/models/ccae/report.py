"""The report: sets of points, coloured by capsule."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tf_caps.data.constellations import PointData, PointSets
from tf_caps.models.ccae.config import AgreementConfig, CcaeConfig
from tf_caps.models.ccae.evaluation import correct_points
from tf_caps.models.ccae.inference import infer
from tf_caps.models.ccae.model import ConstellationAutoencoder
from tf_caps.report import Picture, Report
from tf_caps.report.content import Verdict, graded, score_rows, split_in_words
from tf_caps.report.drawing import palette

_MOST_SETS = 1000
_COLUMNS = 4

_MEANINGS = {
    "point_accuracy": "Points in the capsule of their object, matched anew in each set.",
    "scene_accuracy": "Sets in which every point is right.",
    "one_capsule_accuracy": "point_accuracy if one capsule takes every point: the score to beat.",
    "point_score": "How well the votes explain a point. Higher is better. It needs no labels.",
}


def constellation_report(
    model: ConstellationAutoencoder, data: PointData, split: str, metrics: dict[str, Any]
) -> Report:
    sets = data.split(split)
    sets = sets.subset(np.flatnonzero(sets.presence.any(1))[:_MOST_SETS])
    score = infer(model, sets)["score"] / sets.presence.sum(1)
    key = "Dots are points, in the colour of their capsule. Rings are the capsules' votes."
    if sets.labels is not None:
        key += " Grey outlines join the true objects, and a cross marks a point that is wrong."
    pictures = [
        Picture(
            "scenes",
            "Points by capsule",
            f"The first sets of the {split} split. {key} "
            "Each object should have one colour, and each dot a ring around it.",
            _set_grid(model, sets.subset(slice(3 * _COLUMNS))),
        ),
        Picture(
            "least_explained",
            "The sets that are explained worst",
            f"The lowest scores for a point among {len(score):,} sets, found without labels. "
            "Look for dots far from every ring: stray points, or a shape that no capsule knows.",
            _set_grid(model, sets.subset(np.argsort(score)[:_COLUMNS])),
        ),
    ]
    rows = score_rows(_MEANINGS, metrics, ".4g")
    summary = _summary(model.config, data, split, metrics)
    return Report("Constellation autoencoder", summary, rows, pictures, verdict=_verdict(metrics))


def _verdict(metrics: dict[str, Any]) -> Verdict:
    good, poor = (
        "Group your own points with `predict`.",
        "Train for more steps, or try another seed.",
    )
    if "point_accuracy" not in metrics:
        evidence = (
            "There are no labels, so look at the sets below: an object should have one colour."
        )
        return Verdict("unchecked", evidence, f"If so: {good} If not: {poor}")
    score, trivial = metrics["point_accuracy"], metrics["one_capsule_accuracy"]
    evidence = (
        f"{score:.0%} of the points are grouped rightly; one group for all gets {trivial:.0%}."
    )
    return graded(score, trivial, trivial + 0.7 * (1 - trivial), evidence, good, poor)


def _summary(
    config: CcaeConfig | AgreementConfig, data: PointData, split: str, metrics: dict[str, Any]
) -> str:
    shown = split_in_words(data.called(split), data.name, config.data, synthetic=data.train is None)
    result = f"a point scores {metrics['point_score']:.2f}"
    if "point_accuracy" in metrics:
        result = (
            f"{metrics['point_accuracy']:.1%} of the points fall in the capsule of their object "
            f"(one capsule for all: {metrics['one_capsule_accuracy']:.1%})"
        )
    text = (
        f"{config.num_capsules} capsules were trained without labels on {config.data} for "
        f"{config.steps:,} steps. On {shown}, {result}."
    )
    if isinstance(config, AgreementConfig):
        text += " A search takes the place of the paper's set transformer, which is an extension."
    elif config.decoder == "points":
        text += " The decoder is the baseline, which outputs points directly."
    if config.capsule_count_weight:
        text += " The loss counts the capsules in use, which is an extension."
    return text


def _set_grid(model: ConstellationAutoencoder, sets: PointSets) -> Figure:
    found = {name: np.asarray(value) for name, value in model.call(sets.inputs()).items()}
    colors = palette(model.config.num_capsules)
    is_present = sets.presence > 0
    is_wrong = np.zeros_like(is_present)
    if sets.labels is not None:
        is_wrong = is_present & ~correct_points(found["capsule"], sets)

    rows = -(-len(is_present) // _COLUMNS)
    figure = Figure(figsize=(9, 2.25 * rows + 0.3))
    figure.subplots_adjust(0.01, 0.3 / figure.get_figheight(), 0.99, 0.99, 0.04, 0.04)
    for row, shown in enumerate(is_present):
        axes = figure.add_subplot(rows, _COLUMNS, row + 1, xticks=[], yticks=[], aspect="equal")
        points = sets.points[row, shown]
        if sets.labels is not None:
            _outline_objects(axes, points, sets.labels[row, shown])
        _ring_votes(axes, found["votes"][row], found["vote_presence"][row], colors)
        x, y, wrong = points[:, 0], points[:, 1], is_wrong[row, shown]
        axes.scatter(x, y, s=30, color=colors[found["capsule"][row, shown]], zorder=3)
        axes.scatter(x[wrong], y[wrong], s=70, c="k", marker="x", lw=1, zorder=4)
        middle = (points.min(0) + points.max(0)) / 2
        reach = 0.65 * max(np.ptp(points, axis=0).max(), 0.1 * model.radius)
        axes.set(xlim=middle[0] + [-reach, reach], ylim=middle[1] + [-reach, reach])
    dots = [Line2D([], [], color=color, marker="o", linestyle="") for color in colors]
    names = [f"capsule {number}" for number in range(len(colors))]
    figure.legend(dots, names, loc="lower center", ncols=8, frameon=False, borderaxespad=0)
    return figure


def _outline_objects(axes: Axes, points: np.ndarray, labels: np.ndarray) -> None:
    for label in np.unique(labels):
        corners = points[labels == label]
        around = np.argsort(np.arctan2(*(corners - corners.mean(0)).T))
        axes.fill(*corners[around].T, fill=False, edgecolor="0.75")


def _ring_votes(axes: Axes, votes: np.ndarray, presence: np.ndarray, colors: np.ndarray) -> None:
    # Only ratios of presence matter to the mixture, so the strongest vote is drawn in full.
    opacity = (presence / max(presence.max(), 1e-12)).reshape(-1, 1)
    edges = np.hstack([np.repeat(colors, votes.shape[1], axis=0), opacity])
    x, y = votes.reshape(-1, 2).T
    axes.scatter(x, y, s=130, facecolors="none", edgecolors=edges.tolist())
