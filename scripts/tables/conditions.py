"""Harder versions of a data set."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import affine_transform

from tf_caps.data import ImageData, Split
from tf_caps.models.scae.presets import SCAE_PRESETS


def imbalanced(data: ImageData, ratio: float) -> ImageData:
    """Thins the classes geometrically: all of the first is kept, and 1 / `ratio` of the last."""

    def thinned(images: Split) -> Split:
        labels = np.asarray(images.labels)
        shares = ratio ** -(labels / labels.max())
        return images.subset(np.flatnonzero(np.random.default_rng(0).random(len(labels)) < shares))

    train, validation, test = map(thinned, (data.train, data.validation, data.test))
    name = f"{data.name} at {ratio:g}:1"
    return replace(data, name=name, train=train, validation=validation, test=test)


def unseen_views(images: Split, margin: int = 12) -> Split:
    """`images` with a margin, and rotation, zoom and shear all 1 to 1.5 times `quick`'s limit."""
    quick, random = SCAE_PRESETS["quick"], np.random.default_rng(0)
    config = replace(quick, image_shape=images.image_shape, canvas_margin=margin)
    limits = np.array([np.radians(config.rotation), config.zoom, config.zoom, config.shear])
    middle, canvas_middle = (
        (np.array(shape[:2]) - 1) / 2 for shape in (config.shape, config.canvas_shape)
    )
    views = np.zeros((len(images), *config.canvas_shape), np.float32)
    for image, view in zip(images.read(np.arange(len(images))), views, strict=True):
        angle, *zooms, shear = limits * random.uniform(1, 1.5, 4) * random.choice([-1, 1], 4)
        rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        inverse = np.linalg.inv(rotation @ [[1, 0], [shear, 1]] @ np.diag(np.exp(zooms)))
        center = canvas_middle + random.uniform(-1, 1, 2) * config.canvas_margin / 4
        for channel in range(image.shape[-1]):
            view[..., channel] = affine_transform(
                image[..., channel], inverse, middle - inverse @ center, view.shape[:2], order=1
            )
    return Split.from_arrays(views.clip(0, 1), images.labels)
