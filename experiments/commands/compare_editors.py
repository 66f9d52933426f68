"""Trains each method of face editing for the same time, scores it and draws the same faces."""

import argparse
import functools
from dataclasses import replace
from typing import cast

import keras
import numpy as np

from experiments.runner import Runner, add_timed_arguments
from experiments.table import Row, Scores, markdown
from experiments.tables.fae_gan import ROWS
from tf_caps.data import FaceData
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.fae_gan import FaceEditor, plots
from tf_caps.models.fae_gan.config import MethodConfig
from tf_caps.models.fae_gan.judge import trained_judge
from tf_caps.models.fae_gan.report import examples
from tf_caps.report.drawing import image_rows

_FORMATS = {"steps": ",", "minutes": ".1f", "intensity": "g", "psnr": ".1f"}
_MEANS = (
    *("steps", "minutes", "intensity", "psnr", "ssim", "preservation_error", "edit_accuracy"),
    *("edit_accuracy_reconstruction", "add_accuracy", "remove_accuracy"),
    *("locality", "skin_shift", "realism"),
)
_LOCAL = [f"locality/{name}" for name in ("Eyeglasses", "Mouth_Slightly_Open", "Mustache")]
_FACES = 3


def compare(options: argparse.Namespace) -> str:
    family = get_family("fae_gan")
    rows = [Row(name, options.preset, options.data, ROWS[name]) for name in options.rows]
    base, *others = (cast(MethodConfig, row.record("fae_gan", {}).config) for row in rows)
    if any(other.image_size != base.image_size for other in others):
        raise UsageError(
            f"With --preset={options.preset}, these rows see faces of different sizes, so they "
            "cannot share a judge. Use --preset=redrawing, or choose fewer --rows."
        )
    data = family.load_data(base)
    base = replace(family.resolve(base, data), steps=options.steps or base.steps)
    # All rows have the same judge, however many steps their time allows them.
    judge = functools.cache(lambda: trained_judge(base, data.train, base.steps).get_weights())

    runner, scores, models = Runner.timed(options), {}, {}
    for name, row in zip(options.rows, rows, strict=True):
        row = replace(row, settings={**row.settings, "seed": options.seed})
        scores[name], file = runner.row("fae_gan", row, lambda m, _: m.judge.set_weights(judge()))
        models[name] = keras.saving.load_model(file, compile=False)
    _draw(models, data, options)
    return _table(scores, base.label_names)


def _table(scores: dict[str, Scores], names: tuple[str, ...]) -> str:
    """A column for each run, and one for a copy of the input."""
    first = next(iter(scores.values()))
    copy = {key.replace("_unedited", ""): first[key] for key in first if "_unedited" in key}
    columns, rows = scores | {"unedited": copy}, []
    for key in (*_MEANS, *(f"edit_accuracy/{name}" for name in names), *_LOCAL):
        form = _FORMATS.get(key, ".3f")
        cells = [format(run[key], form) if key in run else "" for run in columns.values()]
        rows.append([key.removeprefix("edit_accuracy/"), *cells])
    return markdown(["", *columns], rows)


def _draw(models: dict[str, FaceEditor], data: FaceData, options: argparse.Namespace) -> None:
    faces, levels = examples(next(iter(models.values())), data.split(options.split), _FACES)
    count = levels.shape[1]
    drawn = {
        name: np.stack(
            [faces, model.generate(faces, levels, levels)]
            + [plots.flip_one(model, faces, levels, column) for column in range(count)],
            axis=1,
        )
        for name, model in models.items()
    }
    for number in range(len(faces)):
        figure = image_rows({name: pictures[number] for name, pictures in drawn.items()})
        plots.titled(figure, ["input", "reconstruction", *data.label_names], rotation=90)
        figure.savefig(options.output / f"face-{number + 1}.png", dpi=150, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_timed_arguments(parser, ROWS, "runs/editors")
    parser.set_defaults(rows=list(ROWS)[:6])
    parser.add_argument("--preset", choices=get_family("fae_gan").presets, default="redrawing")
    parser.add_argument("--seed", type=int, default=0)
    print(compare(parser.parse_args()))
