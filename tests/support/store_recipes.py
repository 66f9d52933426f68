"""Stores, in the present format, the recipes that are named. It never replaces anything.

Run it as `PYTHONPATH=tests python -m support.store_recipes NAME...`. A recipe is a preset or a
setting that gives a family another model. Its archive holds:

- `data/`, and `weights/` if it starts from a pretrained network;
- `finished/`, a run, with the model's `answers.npz` and the table `predicted.csv` of `data/`;
- `midway/`, the same training as it was after half of its steps.
"""

import contextlib
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from PIL import Image
from safetensors.numpy import save_file
from support import books
from support.backbones import dinov2_arrays, resnet_arrays
from support.faces import banded, write_faces
from support.figures import KINDS, drawn, on_paper
from support.image_files import noise, write_image
from support.public import uniform
from support.runs import TESTS

from tf_caps.migrations import FORMAT_VERSION
from tf_caps.tasks import name, predict
from tf_caps.training import train

ARCHIVES = TESTS / "stored_recipes"


class Recipe(NamedTuple):
    model: str
    preset: str
    settings: dict[str, Any]
    write_data: Callable[[Path], Any]
    inputs: np.ndarray
    weights: dict[str, Callable[[], dict[str, np.ndarray]]] | None = None
    predict_settings: dict[str, Any] | None = None
    is_named: bool = False


def _lines(folder):
    random = np.random.default_rng(0)
    folder.mkdir()
    for number in range(24):
        kinds, places = random.integers(3, size=5), np.cumsum(random.uniform(24, 32, 5))
        signs = [
            drawn(KINDS[k], (40, 180), (20, x), 10) for k, x in zip(kinds, places, strict=True)
        ]
        Image.fromarray(on_paper(np.max(signs, 0), seed=number)).save(folder / f"{number}.png")


def _colours(folder):
    for seed in range(45):
        picture = noise(20, 24, 3, seed=seed) // 4 + np.uint8(160 * np.eye(3)[seed % 3])
        write_image(folder / str(seed % 3) / f"{seed}.png", picture)


def _faces(folder):
    write_faces(folder, banded(40))


_EDITOR = {"steps": 4, "batch_size": 4, "image_size": 32, "judge_steps": 2}
_EDITOR |= dict.fromkeys(["width", "critic_width", "judge_width"], 4)
_FACE, _ALIGNED = uniform(32, 32, 3), {"aligned": True}

RECIPES = {
    "scenes": Recipe(
        "gcae",
        "quick",
        {"scenes": True, "num_clusters": 3, "num_parts": 5, "code_size": 2, "max_side": 16}
        | {"steps": 400, "batch_size": 16, "refine_steps": 6},
        _lines,
        np.stack([drawn(KINDS[k], (16, 16), (8, 8), 5) for k in range(3)])[..., None],
    ),
    "photos": Recipe(
        "scae",
        "photos",
        {"max_side": 28, "steps": 4, "num_clusters": 3},
        _colours,
        uniform(28, 28, 3),
        {"pretrained": dinov2_arrays},
    ),
    # Only format 2 could train these two.
    **dict.fromkeys(
        ["local-editor", "local-editor-pretrained"],
        Recipe("fae_gan", "quick", _EDITOR, _faces, _FACE, None, _ALIGNED),
    ),
    "photographic-editor": Recipe(
        "fae_gan",
        "quick",
        _EDITOR | {"drawn": ["Bangs"], "batch_size": 6},
        _faces,
        _FACE,
        {"pretrained": resnet_arrays, "backbone_weights": dinov2_arrays},
        _ALIGNED,
    ),
    # Only format 2 could train this.
    "mlcr-pretrained": Recipe(
        "mlcr",
        "pretrained",
        {"image_size": 28, "labelled": 16, "steps": 4, "batch_size": 8},
        _faces,
        uniform(28, 28, 3),
        {"pretrained": dinov2_arrays},
        _ALIGNED,
    ),
    "mixed-views": Recipe(
        "mlcr",
        "pretrained",
        {"image_size": 14, "crop_margin": 2, "labelled": 16, "steps": 4}
        | {"pretrained": None, "depth": 10, "width": 2},
        _faces,
        uniform(14, 14, 3),
        {"backbone_weights": dinov2_arrays},
        _ALIGNED,
    ),
    "book": Recipe(
        "pages",
        "quick",
        books.SETTINGS,
        lambda folder: books.write_pages(folder, range(4), 12),
        np.array(books.page(9, 1)[0])[None, 55:125, :, None] / 255,
        is_named=True,
    ),
}


def store(recipe, target):
    recipe.write_data(Path("data"))
    settings = recipe.settings | {"data": "data"}
    for key, make in (recipe.weights or {}).items():
        # Weights that repeat pack into a few kilobytes.
        arrays = {k: np.resize(x.ravel()[:101], x.shape) for k, x in make().items()}
        settings[key] = f"weights/{key}"
        Path(settings[key]).mkdir(parents=True)
        save_file(arrays, f"{settings[key]}/model.safetensors")
    with (
        mock.patch("tf_caps.training.request.absolute_if_path", str),
        mock.patch("tf_caps.training.checkpoints.KEPT", settings["steps"]),
    ):
        run = train(
            recipe.model, settings, preset=recipe.preset, run_dir="finished", checkpoint_every=0
        )
    if recipe.is_named:
        name(run, "data")
    halfway = run.path / f"checkpoints/step-{settings['steps'] // 2:08d}.npz"
    Path("midway/checkpoints").mkdir(parents=True)
    for file in (halfway, *(run.path / x for x in ("config.json", "history.csv", "split.npz"))):
        if file.exists():
            shutil.copy(file, "midway" / file.relative_to(run.path))
    for folder in ("checkpoints", "figures", "tensorboard"):
        shutil.rmtree(run.path / folder)
    outputs = run.load_model()(np.float32(recipe.inputs))
    np.savez(
        run.path / "answers.npz", **{k: np.array(x.numpy().tolist()) for k, x in outputs.items()}
    )
    predict(run, ["data"], run.path / "predicted.csv", settings=recipe.predict_settings)
    (run.path / "report.html").unlink()
    with tarfile.open(target, "w:xz", preset=9) as archive:
        for folder in sorted(Path().iterdir()):
            archive.add(folder)


if __name__ == "__main__":
    stored = ARCHIVES.resolve() / f"format-{FORMAT_VERSION}"
    stored.mkdir(parents=True, exist_ok=True)
    for key in sys.argv[1:]:
        if not (target := stored / f"{key}.tar.xz").exists():
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                store(RECIPES[key], target)
