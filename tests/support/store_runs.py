"""Trains a tiny run of each model that tests/stored_runs lacks in the present format.

Run it as `PYTHONPATH=tests python -m support.store_runs`. It never replaces a stored run.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from support.public import MODELS, write_data
from support.runs import TESTS

from tf_caps.migrations import FORMAT_VERSION
from tf_caps.training import train

STORED = TESTS / "stored_runs"


def store(case, target):
    # The data's path stays relative, so that the run finds it on any machine.
    with mock.patch("tf_caps.training.request.absolute_if_path", str):
        run = train(case.name, case.settings)
    left_out = shutil.ignore_patterns("figures", "report.html", "tensorboard", ".lock")
    shutil.copytree(run.path, target, ignore=left_out)
    np.savez_compressed(target / "answers.npz", **run.load_model()(case.inputs))


if __name__ == "__main__":
    stored = STORED.resolve() / f"format-{FORMAT_VERSION}"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_data(Path(folder))
        for case in MODELS.values():
            if not (stored / case.name).exists():
                store(case, stored / case.name)
