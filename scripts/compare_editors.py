"""Trains each method of face editing for the same time, scores it and draws the same faces."""

import argparse
import os
from dataclasses import replace
from typing import Any

# As the commands do. oneDNN rounds in its own way, so it is part of a result.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import keras
import numpy as np
from tables import timed

from tf_caps.data import FaceData
from tf_caps.errors import UsageError
from tf_caps.models import get_family
from tf_caps.models.fae_gan import FaceEditor, figures
from tf_caps.models.fae_gan.judge import trained_judge
from tf_caps.models.fae_gan.report import examples
from tf_caps.report.drawing import image_rows

ROWS: dict[str, dict[str, Any]] = {
    "fae_gan": {},
    "plain_skips": {"skips": "plain"},
    "attgan": {"method": "attgan"},
    "stargan": {"method": "stargan"},
    # With batches of 8, its discriminator's batch norm leaves it drawing noise.
    "icgan": {"method": "icgan", "batch_size": 32, "learning_rate": 4e-4},
    "fader": {"method": "fader"},
    "no_skips": {"skips": "none"},
    "batch_norm": {"decoder_norm": "batch"},
}
_FORMATS = {"steps": ",", "minutes": ".1f", "intensity": "g", "psnr": ".1f"}
_MEANS = (
    *("steps", "minutes", "intensity", "psnr", "ssim", "preservation_error", "edit_accuracy"),
    *("edit_accuracy_reconstruction", "add_accuracy", "remove_accuracy"),
)
_FACES = 3


def compare(options: argparse.Namespace) -> str:
    family = get_family("fae_gan")
    base = replace(family.presets[options.preset], data=options.data, seed=options.seed)
    data = family.load_data(base)
    base = family.resolve(base, data)

    scores = {}
    models: dict[str, FaceEditor] = {}

    def add_judge(model: FaceEditor) -> None:
        """All rows have the same one."""
        config = replace(base, steps=options.steps or base.steps)
        judge = next(iter(models.values())).judge if models else trained_judge(config, data.train)
        model.judge.set_weights(judge.get_weights())

    for name in options.rows:
        config = replace(base, **ROWS[name])
        scores[name], file = timed.measured(family, config, data, options, add_judge)
        models[name] = keras.saving.load_model(file, compile=False)
    _draw(models, data, options)
    return _table(scores, base.label_names)


def _table(scores: dict[str, timed.Scores], names: tuple[str, ...]) -> str:
    """A column for each run, and one for a copy of the input."""
    first = next(iter(scores.values()))
    copy = {key.replace("_unedited", ""): first[key] for key in first if "_unedited" in key}
    columns, rows = scores | {"unedited": copy}, []
    for key in (*_MEANS, *(f"edit_accuracy/{name}" for name in names)):
        form = _FORMATS.get(key, ".3f")
        cells = [format(run[key], form) if key in run else "" for run in columns.values()]
        rows.append([key.removeprefix("edit_accuracy/"), *cells])
    return timed.markdown(["", *columns], rows)


def _draw(models: dict[str, FaceEditor], data: FaceData, options: argparse.Namespace) -> None:
    faces, levels = examples(next(iter(models.values())), data.split(options.split), _FACES)
    count = levels.shape[1]
    drawn = {
        name: np.stack(
            [faces, model.generate(faces, levels, levels)]
            + [figures.flip_one(model, faces, levels, column) for column in range(count)],
            axis=1,
        )
        for name, model in models.items()
    }
    for number in range(len(faces)):
        figure = image_rows({name: pictures[number] for name, pictures in drawn.items()})
        figures.titled(figure, ["input", "reconstruction", *data.label_names], rotation=90)
        figure.savefig(options.output / f"face-{number + 1}.png", dpi=150, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    timed.add_arguments(parser, list(ROWS), "runs/editors")
    parser.set_defaults(rows=list(ROWS)[:6])
    parser.add_argument("--preset", choices=("quick", "cpu", "paper"), default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    try:
        print(compare(parser.parse_args()))
    except UsageError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
