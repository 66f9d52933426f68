import pytest
from support.faces import NAMES

from tf_caps.models.mlcr.presets import PRESETS


@pytest.fixture(scope="session")
def tiny():
    """The settings of `quick`, shrunk to what trains on banded pictures in seconds."""
    sizes = {"width": 4, "image_size": 32, "crop_margin": 2, "batch_size": 8, "steps": 100}
    rest = {"label_names": NAMES, "labelled": 30, "learning_rate": 0.02, "teacher_decay": 0.9}
    return vars(PRESETS["quick"]) | sizes | rest
