import pytest
from support.faces import NAMES

from tf_caps.models.fae_gan.presets import PRESETS


@pytest.fixture(scope="session")
def tiny():
    """The settings of `quick`, shrunk to what trains on banded pictures in seconds."""
    widths = dict.fromkeys(["width", "decoder_width", "critic_width", "attention_width"], 4)
    return (
        vars(PRESETS["quick"])
        | widths
        | {
            "label_names": NAMES,
            "local": False,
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
    )
