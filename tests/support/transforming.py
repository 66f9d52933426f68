"""Tiny transforming auto-encoders."""

from dataclasses import replace

import keras
import numpy as np

from tf_caps.models.transforming_ae.config import PRESETS
from tf_caps.models.transforming_ae.model import TransformingAutoencoder

VARIANTS = ["translation", "rotation", "shared_rotation", "affine"]
TINY = {"num_capsules": 3, "recognition_units": 4, "generation_units": 5, "batch_size": 8}


def tiny_config(variant="translation", preset="quick", **settings):
    return replace(PRESETS[preset], variant=variant, **TINY | {"image_shape": (7, 9, 1)} | settings)


def random_model(variant="translation", **settings):
    """A model whose every weight is large enough to show in its output."""
    keras.utils.set_random_seed(0)
    model = TransformingAutoencoder(tiny_config(variant, **settings))
    rng = np.random.default_rng(0)
    for weight in model.capsules.weights:
        weight.assign_add(rng.normal(0, 0.3, weight.shape))
    return model


def random_images(model, count=6):
    return np.random.default_rng(1).random((count, *model.config.shape), np.float32)
