"""What the families that learn from labelled faces share."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from tqdm import tqdm

from tf_caps.data import FaceData, Faces, Split
from tf_caps.data.scenes.pictures import BOX
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.config import ReadingConfig
from tf_caps.models.family import PredictRequest
from tf_caps.models.fit_data import FitData
from tf_caps.photos import read_photos

_PHOTOS_PER_BATCH = 32
_SAMPLED_FACES = 10_000


@dataclass(frozen=True, kw_only=True)
class FaceConfig(ReadingConfig):
    """Square RGB faces with yes-or-no labels."""

    from_data: ClassVar[tuple[str, ...]] = ("label_names", "pixel_range")

    data: str = "toy-faces"
    label_names: tuple[str, ...] = ()
    image_size: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        columns = {"file", *self.label_names}
        wanted = "all different and none of them 'file', since they head predict's columns"
        self.require(len(columns) == len(self.label_names) + 1, "label_names", wanted)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.image_size, self.image_size, 3

    def require_labels(self) -> None:
        if not self.label_names:
            raise UsageError("A model needs label_names in its config, such as ('Eyeglasses',).")

    def require_shape(self, images: tf.Tensor) -> None:
        shape = tuple(images.shape[1:])
        if shape != self.shape:
            raise UsageError(
                f"The model takes faces of shape {self.shape}, not {shape}. Resize them."
            )


@dataclass(frozen=True)
class PhotoSettings:
    """`aligned` takes each picture's centre square, and does not look for a face in it.

    With `faces` as "all", the table has a row and a box for each face.
    """

    aligned: bool = False
    faces: Literal["largest", "all"] = "largest"


def label_photos(
    config: FaceConfig, request: PredictRequest, probabilities: Callable[[np.ndarray], tf.Tensor]
) -> Iterator[pd.DataFrame]:
    """Pieces of `predict`'s table, given a function from faces [B,S,S,3] to [B,C]."""
    if request.invert:
        raise UsageError("This model reads photos of faces as they are. Drop --invert.")
    settings = PhotoSettings(**request.settings)
    takes_all = settings.faces == "all"
    photos = read_photos(
        request.inputs,
        config.image_size,
        settings.aligned,
        request.skip_unreadable,
        takes_all,
        request.reading,
    )
    shown = tqdm(photos, "Labelling", unit="face", leave=False, disable=None, delay=1)
    found = ((photo.name, photo.face, photo.box) for photo in shown)
    while batch := list(itertools.islice(found, _PHOTOS_PER_BATCH)):
        names, faces, boxes = zip(*batch, strict=True)
        table = pd.DataFrame(np.asarray(probabilities(np.stack(faces))), columns=config.label_names)
        table.insert(0, "file", names)
        yield pd.concat([table, pd.DataFrame(boxes, columns=BOX)], axis=1) if takes_all else table


def with_known_labels(data: FaceData, split: str) -> Faces:
    """A split that can be learned from or scored."""
    faces = data.split(split)
    if not (faces.labels >= 0).any():
        raise UsageError(f"No label is known in the {split} part of {data.name}. Check its table.")
    return faces


def labelled_pair(data: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """The images and labels of a batch that `fit` or `evaluate` was given."""
    images, labels, _ = keras.utils.unpack_x_y_sample_weight(data)
    if labels is None:
        raise UsageError("Give pairs of images and labels [B,C], with -1 for an unknown label.")
    return images, labels


def sampled_faces(data: FitData) -> Faces:
    """Some of the faces that `fit` was given."""
    images, labels = labelled_pair(data.sample(_SAMPLED_FACES))
    return Faces(Split.from_arrays(np.clip(images, 0, 1)), np.asarray(labels, np.int8))


def served_names(config: FaceConfig, images: tf.Tensor) -> Tensors:
    """`label_names` [B,C], since a server wants a row of every output for each instance."""
    return {"label_names": tf.tile([list(config.label_names)], [tf.shape(images)[0], 1])}
