"""Draws an editor's edits for someone to judge, and scores it on faces that are hard."""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from experiments.table import markdown
from tf_caps.data import Faces, Split
from tf_caps.models.fae_gan import FaceEditor, appearance, plots
from tf_caps.models.fae_gan.evaluation import evaluate
from tf_caps.runs import Run

_SHOWN, _COLUMNS, _ZOOM = 12, 6, 1.5
_OF_MEN = ("Bald", "Mustache", "No_Beard")
_HARDEST = 0.1  # the share of the faces in each hard group


def draw_sheets(model: FaceEditor, faces: Faces, folder: Path) -> None:
    """For each attribute, the first faces that lack its rarer state are given that state.

    NAME-shuffled.png hides them among as many real faces in that state, key.json says which they
    are, and NAME-pairs.png has each under its photo.
    """
    names, key, random = model.config.label_names, {}, np.random.default_rng(0)
    for column, name in enumerate(names):
        states = faces.labels[:, column]
        wanted = int(np.mean(states == 1) < np.mean(states == 0))
        applies = np.ones(len(faces), bool)
        if name in _OF_MEN and "Male" in names:
            applies = faces.labels[:, names.index("Male")] == 1
        rows, real = (
            np.flatnonzero(applies & (states == x))[:_SHOWN] for x in (1 - wanted, wanted)
        )
        photos = faces.images.read(rows)
        edits = plots.flip_one(model, photos, np.float32(faces.labels[rows]).clip(0), column)
        both = np.concatenate([edits, faces.images.read(real)])
        order = random.permutation(len(both))
        _sheet(both[order]).save(folder / f"{name}-shuffled.png")
        _sheet(np.concatenate([photos, edits], 1)).save(folder / f"{name}-pairs.png")
        key[name] = {"state": wanted, "edits": (1 + np.argsort(order)[: len(rows)]).tolist()}
    (folder / "key.json").write_text(json.dumps(key))


def hard_groups(faces: Faces) -> dict[str, Faces]:
    images = faces.images.read(np.arange(len(faces)))
    side, count = images.shape[1], max(round(_HARDEST * len(faces)), 2)
    grey = images @ np.array([0.299, 0.587, 0.114], "float32")
    by_brightness = np.argsort(np.tensordot(grey, appearance.cheeks(side), 2))
    middle = images[:, side * 3 // 8 : side * 7 // 8, side // 4 : side * 3 // 4]
    lopsided = np.abs(middle - middle[:, :, ::-1]).mean((1, 2, 3)) / (middle.mean((1, 2, 3)) + 0.1)
    return {
        "darkest cheeks": faces.subset(np.sort(by_brightness[:count])),
        "brightest cheeks": faces.subset(np.sort(by_brightness[-count:])),
        "least symmetric": faces.subset(np.sort(np.argsort(lopsided)[-count:])),
        "made grey": Faces(
            Split.from_arrays(grey[:count, ..., None].repeat(3, 3).clip(0, 1)), faces.labels[:count]
        ),
        "as they come": faces.subset(np.arange(count)),
    }


def _sheet(pictures: np.ndarray) -> Image.Image:
    """Numbered from 1."""
    height, width = (round(_ZOOM * side) for side in pictures.shape[1:3])
    rows = -(-len(pictures) // _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * (width + 4), rows * (height + 18)), "white")
    for number, pixels in enumerate(np.rint(255 * pictures.clip(0, 1)).astype("uint8")):
        left, top = number % _COLUMNS * (width + 4), number // _COLUMNS * (height + 18)
        sheet.paste(Image.fromarray(pixels).resize((width, height)), (left, top + 18))
        ImageDraw.Draw(sheet).text((left, top), str(number + 1), "black", font_size=15)
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--output", type=Path, default=Path("runs/edits"))
    parser.add_argument("--skip", type=int, default=0, help="faces that the sheets pass over")
    options = parser.parse_args()
    run = Run.open(options.run)
    model, faces = run.load_model(), run.record.family.load_data(run.record.config)
    faces = faces.split(options.split)
    options.output.mkdir(parents=True, exist_ok=True)
    draw_sheets(model, faces.subset(np.arange(options.skip, len(faces))), options.output)
    keys, rows = ["edit_accuracy", "edit_accuracy_unedited", "realism"], []
    for name, group in hard_groups(faces).items():
        scores = evaluate(model, group)
        rows.append([name, *(scores.get(key, "") for key in keys)])
    print(markdown(["faces", *keys], rows))
