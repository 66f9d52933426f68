"""Harder versions of a data set."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from scipy.ndimage import affine_transform

from experiments.shapes import draw_shapes
from tf_caps.data import ImageData, Split, load_images
from tf_caps.data.constellations import PointData, draw_constellations, load_points
from tf_caps.evaluation.clustering import Labelled, lin_match
from tf_caps.models import get_family
from tf_caps.models.base import Tensors
from tf_caps.models.config import Config
from tf_caps.models.inference import collect, sample
from tf_caps.models.scae import StackedCapsuleAutoencoder
from tf_caps.models.scae.presets import SCAE_PRESETS


@dataclass(frozen=True)
class Imbalance:
    """Thins the classes geometrically: all of the first is kept, and 1 / `ratio` of the last.

    If `abrupt`, it keeps all of each class with an even number, and 1 / `ratio` of the others.
    """

    ratio: float
    abrupt: bool = False

    def __call__(self, data: ImageData, config: Config) -> ImageData:
        train, validation, test = map(self._thinned, (data.train, data.validation, data.test))
        name = f"{data.name} at {self.ratio:g}:1"
        return replace(data, name=name, train=train, validation=validation, test=test)

    def _thinned(self, images: Split) -> Split:
        labels = np.asarray(images.labels)
        shares = float(self.ratio) ** -(labels % 2 if self.abrupt else labels / labels.max())
        return images.subset(np.flatnonzero(np.random.default_rng(0).random(len(labels)) < shares))


@dataclass(frozen=True)
class Jitter:
    """Puts 60,000 synthetic scenes, whose points are moved by noise, in place of the data."""

    deviation: float

    def __call__(self, data: PointData, config: Config) -> PointData:
        random = np.random.default_rng(0)
        scenes = draw_constellations(60_000, random)
        moved = replace(scenes, points=random.normal(scenes.points, self.deviation))
        with tempfile.TemporaryDirectory() as folder:
            np.savez(file := Path(folder) / "scenes.npz", **vars(moved))
            return load_points(str(file))


@dataclass(frozen=True)
class Shapes:
    """Puts 2,000 synthetic filled shapes in place of the data, framed as `gcae` frames them."""

    colour: bool

    def __call__(self, data: ImageData, config: Config) -> ImageData:
        images, labels = draw_shapes(2000, self.colour)
        return _loaded("gcae", config, x_train=images, y_train=labels)


@dataclass(frozen=True)
class OnCanvas:
    """Puts each image at a random place on a black canvas, before the preset sees it."""

    margin: int

    def __call__(self, data: ImageData, config: Config) -> ImageData:
        plain, random, arrays = load_images(config.data), np.random.default_rng(0), {}
        for name in ("train", "validation", "test"):
            split = getattr(plain, name)
            images = np.rint(255 * split.read(np.arange(len(split)))).astype("uint8")
            before = random.integers(self.margin + 1, size=(len(images), 3, 1))
            margins = np.dstack([before, self.margin - before]) * [[1], [1], [0]]
            arrays[f"x_{name}"] = np.array(list(map(np.pad, images, margins)))
            arrays[f"y_{name}"] = split.labels
        return _loaded("scae", config, **arrays)


def _loaded(model: str, config: Config, **arrays: Any) -> ImageData:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "images.npz", **arrays)
        return get_family(model).load_data(replace(config, data=str(file)))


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


def unseen_view_score(model: StackedCapsuleAutoencoder, data: ImageData) -> float:
    def presence(canvas: tf.Tensor) -> Tensors:
        return {"presence": model.readings(model.parts_of(canvas))["presence"]}

    train = sample(data.train, 5000)
    views = unseen_views(data.test, model.config.canvas_margin or 12)
    known, found = (
        Labelled(collect(encode, images)["presence"], np.asarray(images.labels))
        for encode, images in ((model.placed(presence), train), (model.encode, views))
    )
    return lin_match(model.cluster_centers.numpy(), known, found)
