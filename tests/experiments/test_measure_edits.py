import json
from types import SimpleNamespace

import numpy as np
import tensorflow as tf
from PIL import Image

from experiments.commands import measure_edits
from tf_caps.data import Faces, Split
from tf_caps.models.fae_gan.config import MethodConfig
from tf_caps.models.fae_gan.game import Game


def grey_faces(levels, labels):
    pixels = np.broadcast_to(np.uint8(levels)[:, None, None, None], (len(levels), 32, 32, 3))
    return Faces(Split.from_arrays(pixels.copy()), np.int8(labels)[:, None])


def test_the_key_says_which_pictures_of_a_sheet_are_edits(tmp_path):
    config = MethodConfig(label_names=("Bangs",))
    whitener = SimpleNamespace(
        config=config, game=Game(config), generate=lambda x, *_: tf.ones_like(x)
    )
    measure_edits.draw_sheets(whitener, grey_faces([50] * 40, np.arange(40) % 3 == 0), tmp_path)
    sheet = np.asarray(Image.open(tmp_path / "Bangs-shuffled.png").convert("L"))
    cells = np.array([np.hsplit(row, 6) for row in np.vsplit(sheet, 4)])
    white = 1 + np.flatnonzero(cells[:, :, 40, 20] == 255)
    key = json.loads((tmp_path / "key.json").read_text())["Bangs"]
    assert key["state"] == 1 and len(white) == 12 and sorted(key["edits"]) == white.tolist()


def test_the_hard_groups_hold_the_darkest_and_the_brightest_tenth():
    levels = 8 * np.random.default_rng(0).permutation(30)
    groups = measure_edits.hard_groups(grey_faces(levels, [0] * 30))
    dark, bright = (
        sorted(np.rint(255 * groups[f"{name} cheeks"].images.read(np.arange(3))[:, 0, 0, 0]))
        for name in ("darkest", "brightest")
    )
    assert dark == [0, 8, 16] and bright == [216, 224, 232]
