"""The sections that time the shipped SCAE as a user meets it: as a command, and as an export."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

from experiments.benchmark.comparison import compare, require_agreement
from experiments.benchmark.table import Table
from tf_caps.data import load_images
from tf_caps.serving import export

_MODEL = "scae-mnist"


def start(small: bool) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        digit = load_images("mnist-5k").test.read([0])[0, ..., 0]
        Image.fromarray(np.rint(255 * digit).astype("uint8")).save(file := Path(folder) / "a.png")
        words = ["predict", _MODEL, str(file)]
        programs = {
            "import tensorflow": "import tensorflow",
            "predict": f"from tf_caps.cli import main; exit(main({words}))",
        }
        commands = {
            name: [sys.executable, "-c", "pass" if small else text]
            for name, text in programs.items()
        }
        run = partial(subprocess.run, capture_output=True, check=True)
        rows = compare({name: partial(run, words) for name, words in commands.items()}, small)
    return Table(
        "One `predict` of one picture", "Each is a whole process, from start to end.", rows
    )


def signatures(small: bool) -> Table:
    images = tf.constant(load_images("mnist-5k").test.read(range(2 if small else 64)))
    with tempfile.TemporaryDirectory() as folder:
        served = tf.saved_model.load(str(export(_MODEL, folder)))
    names = "serving_clusters", "serving_default"
    versions = {name: partial(served.signatures[name], images=images) for name in names}
    require_agreement({name: version()["cluster"] for name, version in versions.items()}, 0)
    return Table(
        "An export's signatures", f"A request of {len(images)} digits.", compare(versions, small)
    )
