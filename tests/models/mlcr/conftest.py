import pytest
from support.faces import NAMES

from tf_caps.models.mlcr.presets import presets_for
from tf_caps.models.variants import from_recipe


@pytest.fixture(scope="session")
def tiny():
    """Makes a method's `quick`, shrunk to what trains on banded pictures in seconds."""
    sizes = {"width": 4, "image_size": 32, "crop_margin": 2, "batch_size": 8, "steps": 100}
    rest = {"label_names": NAMES, "labelled": 30, "learning_rate": 0.02, "teacher_decay": 0.9}

    def config(method="mlcr", **changes):
        quick = presets_for({"method": method})["quick"]
        return from_recipe(type(quick), vars(quick) | sizes | rest | {"rounds": 1} | changes)

    return config
