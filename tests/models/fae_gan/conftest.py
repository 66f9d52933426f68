import keras
import pytest
from support.faces import NAMES

from tf_caps.models.fae_gan import FaceEditor, PhotographicConfig
from tf_caps.models.fae_gan.redrawing.presets import presets_of
from tf_caps.models.variants import from_recipe

_TINY = dict.fromkeys(["width", "decoder_width", "critic_width", "attention_width"], 4) | {
    "label_names": NAMES,
    "image_size": 32,
    "pretrained": None,
    "max_width": 16,
    "residual_blocks": 1,
    "noise_size": 2,
    "batch_size": 8,
    "steps": 300,
    "learning_rate": 3e-3,
    "intensity": 1.0,
    "judge_width": 2,
    "judge_learning_rate": 0.01,
    "judge_steps": 60,
}


@pytest.fixture(scope="session")
def tiny():
    """Makes a method's `quick`, shrunk to what trains on banded pictures in seconds."""

    def config(method, **changes):
        kind = FaceEditor.config_type_of({"method": method, **changes})
        quick = {} if kind is PhotographicConfig else vars(presets_of(kind)["quick"])
        return from_recipe(kind, quick | _TINY | changes)

    return config


@pytest.fixture(scope="session")
def built(tiny):
    def model(method, **changes):
        keras.utils.set_random_seed(0)
        editor = FaceEditor(tiny(method, **changes))
        editor.compile()
        return editor

    return model
