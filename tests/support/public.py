"""One table of the public layers and models, each tiny and with a batch that it takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sonnet as snt
from support.faces import NAMES, banded, write_faces
from support.runs import TINY_PAIRED_SCAE, write_images

from tf_caps import layers
from tf_caps.data.constellations import draw_constellations
from tf_caps.layers.labels.label_graph import ClassifierGraph
from tf_caps.layers.sonnet import SonnetLayer, register_module
from tf_caps.models import get_family

BATCH = 4


def uniform(*shape):
    # Unlike a Generator's, this stream never changes, and stored answers depend on it.
    return np.random.RandomState(sum(shape)).rand(BATCH, *shape).astype(np.float32)


@dataclass(frozen=True)
class LayerCase:
    make: Callable[[], Any]
    arguments: list[Any]


@dataclass(frozen=True)
class ModelCase:
    """`settings` shrink the family's `quick`. `from_data` are those that a training fills in."""

    name: str
    settings: dict[str, Any]
    from_data: dict[str, Any]
    inputs: Any
    labels: Any = None

    def make(self):
        family = get_family(self.name).variant("quick", self.settings)
        config = replace(family.presets["quick"], **self.settings | self.from_data)
        return family.build_model(config)


def _sonnet_layer():
    register_module("conforming", lambda: snt.Linear(2))
    return SonnetLayer("conforming")


_PARTS = {"poses": uniform(3, 6), "presence": uniform(3), "features": uniform(3, 2)}

LAYERS = {
    "AttentionNormalization": LayerCase(
        lambda: layers.AttentionNormalization(4, gate="linear"),
        [uniform(5, 5, 2), uniform(5, 5, 3)],
    ),
    "ClassifierGraph": LayerCase(
        lambda: ClassifierGraph(normalize=False), [uniform(3, 5), uniform(3, 3)]
    ),
    "ObjectDecoder": LayerCase(
        lambda: layers.ObjectDecoder(4, 3, (5,), 6, group_size=2), [uniform(2, 5)]
    ),
    "PartEncoder": LayerCase(
        lambda: layers.PartEncoder(3, 2, "small", "mean", spread=True), [uniform(8, 8, 1)]
    ),
    "SetTransformer": LayerCase(
        lambda: layers.SetTransformer(2, 4, 6, 1, 2, "soft"), [uniform(3, 5), uniform(3)]
    ),
    "SonnetLayer": LayerCase(_sonnet_layer, [uniform(3)]),
    "TemplateDecoder": LayerCase(
        lambda: layers.TemplateDecoder(3, (8, 8, 1), 4, "opacity", scale=None), [_PARTS]
    ),
}

_IMAGES = {"data": "images.npz", "steps": 2, "batch_size": 8}
_FACES = {"data": "faces", "steps": 2, "batch_size": 4, "image_size": 32}
_PART_STAGE = {"encoder": "small", "num_parts": 3, "template_size": 5}
_WIDTHS = ("width", "critic_width", "attention_width", "judge_width")


def _of_images(name, settings):
    return ModelCase(name, _IMAGES | settings, {"image_shape": (4, 4, 1)}, uniform(4, 4, 1))


def _of_faces(name, settings):
    labels = (uniform(3) > 0.5).astype(np.int8)
    return ModelCase(name, _FACES | settings, {"label_names": NAMES}, uniform(32, 32, 3), labels)


MODELS = {
    "PartAutoencoder": _of_images("pcae", _PART_STAGE),
    "StackedCapsuleAutoencoder": _of_images("scae", TINY_PAIRED_SCAE | {"batch_size": 8}),
    "GenerativeCapsuleAutoencoder": _of_images(
        "gcae", {"num_clusters": 3, "num_parts": 2, "code_size": 2, "refine_steps": 0}
    ),
    "TransformingAutoencoder": _of_images(
        "transforming_ae", {"num_capsules": 3, "recognition_units": 4, "generation_units": 5}
    ),
    "ConstellationAutoencoder": ModelCase(
        "ccae",
        {"data": "scenes.npz", "steps": 2, "batch_size": 4, "num_blocks": 1, "token_width": 8}
        | {"code_width": 8, "capsule_layers": (8,), "capsule_hidden": 8},
        {"num_points": 11},
        {"points": uniform(11, 2), "presence": np.float32(uniform(11) > 0.2)},
    ),
    "FaceEditor": _of_faces(
        "fae_gan", dict.fromkeys(_WIDTHS, 2) | {"judge_steps": 2, "pretrained": None}
    ),
    "FaceLabeller": _of_faces("mlcr", {"width": 2, "crop_margin": 2, "labelled": 8}),
}
CASES = {case.name: case for case in MODELS.values()}


def write_data(folder):
    """The files that the models' `data` settings name."""
    write_images(folder / "images.npz", (4, 4))
    write_faces(folder / "faces", banded(24))
    np.savez(folder / "scenes.npz", **vars(draw_constellations(40, np.random.default_rng(0))))
