from dataclasses import replace

import keras
import pytest
from support.runs import TINY_SCAE

from tf_caps.models import get_family


@pytest.fixture(scope="session")
def build():
    """Makes a small seeded SCAE of 12x12 images from a preset and settings."""

    def build(preset, **settings):
        family = get_family("scae")
        settings = TINY_SCAE | {"image_shape": (12, 12, 1)} | settings
        keras.utils.set_random_seed(0)
        return family.build_model(replace(family.presets[preset], **settings))

    return build
