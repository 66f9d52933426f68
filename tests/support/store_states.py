"""Stores, in the present format, what tests/stored_states lacks. It never replaces anything.

Run it as `PYTHONPATH=tests python -m support.store_states`.

- `midway/MODEL/` is a run that was killed half way, and `ending.npz` in it holds the answers of
  the same training, unbroken, after its last step.
- `variants/NAME.zip` holds a compiled `.keras` file, a checkpoint and the answers of a model whose
  settings give it other layers than the stored runs have.
"""

import contextlib
import io
import shutil
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from support.public import MODELS, write_data
from support.runs import TESTS
from support.variants import VARIANTS

from tf_caps.migrations import FORMAT_VERSION
from tf_caps.models import get_family
from tf_caps.models.family import Curriculum
from tf_caps.training import train
from tf_caps.training.checkpoints import Checkpoint, training_variables

STATES = TESTS / "stored_states"
STEPS, KILLED_AT = 4, 2


def store_midway(case, target):
    ending = {}

    def keep_answers(run, model, data):
        ending.update(model(case.inputs))

    with (
        mock.patch("tf_caps.training.request.absolute_if_path", str),
        mock.patch("tf_caps.training.trainer.write_results", keep_answers),
    ):
        run = train(case.name, case.settings | {"steps": STEPS}, checkpoint_every=0)
    (target / "checkpoints").mkdir(parents=True)
    for name in ("config.json", "history.csv", f"checkpoints/step-{KILLED_AT:08d}.npz"):
        shutil.copy(run.path / name, target / name)
    np.savez_compressed(target / "ending.npz", **ending)


def store_variant(case, target):
    model = case.make()
    model.compile()
    _fill(model)
    model.save("variant.keras")
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("variant.keras", "model.keras")
        checkpoint = Checkpoint.capture(training_variables(model, Curriculum))
        archive.writestr("checkpoint.npz", checkpoint.to_bytes())
        np.savez(answers := io.BytesIO(), **model(case.inputs))
        archive.writestr("answers.npz", answers.getvalue())


def _fill(model):
    """Gives each weight a short pattern of its own, which zips well, and its slots multiples."""
    random = np.random.default_rng(0)
    for weight in model.weights:
        pattern = random.normal(0, 0.5 / max(np.prod(weight.shape[:-1]), 1) ** 0.5, 13)
        pattern = np.abs(pattern) + 0.5 if "variance" in weight.name else pattern
        weight.assign(np.resize(pattern + (weight.name == "gamma"), weight.shape))
    for optimizer in model.all_optimizers():
        optimizer.iterations.assign(7)
        for factor, kind in enumerate(("_momentums", "_velocities"), 2):
            for slot, weight in zip(
                getattr(optimizer, kind), optimizer._trainable_variables, strict=True
            ):
                slot.assign(factor * weight)


if __name__ == "__main__":
    stored = STATES.resolve() / f"format-{FORMAT_VERSION}"
    (stored / "variants").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_data(Path(folder))
        for case in MODELS.values():
            if not (target := stored / "midway" / case.name).exists():
                store_midway(case, target)
        for name, (model, settings) in VARIANTS.items():
            if not (target := stored / "variants" / f"{name}.zip").exists():
                case = MODELS[model]
                own = vars(get_family(case.name).variant("quick", settings).presets["quick"])
                shared = {key: value for key, value in case.settings.items() if key in own}
                store_variant(replace(case, settings=shared | settings), target)
