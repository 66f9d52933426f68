"""`--model=mlcr`."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import tensorflow as tf

from tf_caps.data import FaceData, load_faces
from tf_caps.data.photos import read_photos
from tf_caps.errors import UsageError
from tf_caps.models.family import Curriculum, Family, Metrics, PredictRequest, Serving
from tf_caps.models.inference import collect
from tf_caps.models.mlcr.config import MlcrConfig
from tf_caps.models.mlcr.curriculum import FewLabels
from tf_caps.models.mlcr.evaluation import scores
from tf_caps.models.mlcr.model import FaceLabeller, Tensors
from tf_caps.models.mlcr.presets import PRESETS
from tf_caps.models.mlcr.report import make_report
from tf_caps.models.mlcr.supervision import divide
from tf_caps.report import Report

_PHOTOS_PER_BATCH = 32


@dataclass(frozen=True)
class PhotoSettings:
    """`aligned` takes each picture's centre square, and does not look for a face in it."""

    aligned: bool = False


@dataclass(frozen=True)
class Source:
    """Labelled faces, and how to read the unlabelled ones, which only a training does."""

    faces: FaceData
    skip_unreadable: bool = False


class MlcrFamily(Family[MlcrConfig, Source, FaceLabeller]):
    presets = PRESETS
    predict_settings = PhotoSettings

    def load_data(self, config: MlcrConfig, skip_unreadable: bool = False) -> Source:
        faces = load_faces(
            config.data, config.image_size, config.label_names, skip_unreadable, fold=config.fold
        )
        return Source(faces, skip_unreadable)

    def resolve(self, config: MlcrConfig, data: Source) -> MlcrConfig:
        return replace(config, label_names=config.label_names or data.faces.label_names)

    def build_model(self, config: MlcrConfig) -> FaceLabeller:
        return FaceLabeller(config)

    def curriculum(self, model: FaceLabeller, data: Source) -> Curriculum:
        return FewLabels(model, *divide(model.config, data.faces, data.skip_unreadable))

    def evaluate(self, model: FaceLabeller, data: Source, split: str) -> Metrics:
        config, faces = model.config, data.faces.split(split)
        found = collect(model, faces.images)
        return scores(found, faces.labels, config.label_names, config.threshold)

    def predict(self, model: FaceLabeller, request: PredictRequest) -> Iterator[pd.DataFrame]:
        if request.invert:
            raise UsageError("This model reads photos of faces as they are. Drop --invert.")
        config, aligned = model.config, PhotoSettings(**request.settings).aligned
        photos = read_photos(request.inputs, config.image_size, aligned, request.skip_unreadable)
        named_faces = ((photo.name, photo.face) for photo in photos)
        while batch := list(itertools.islice(named_faces, _PHOTOS_PER_BATCH)):
            names, faces = zip(*batch, strict=True)
            probabilities = model(np.stack(faces))["probabilities"].numpy()
            table = pd.DataFrame(probabilities, columns=config.label_names)
            table.insert(0, "file", names)
            yield table

    def report(self, model: FaceLabeller, data: Source, split: str, metrics: Metrics) -> Report:
        return make_report(model, data.faces, split, metrics)

    def serving(self, model: FaceLabeller) -> Serving:
        config = model.config

        def encode(images: tf.Tensor) -> Tensors:
            outputs = model(images)
            return outputs | {"present": outputs["probabilities"] > config.threshold}

        def predict(images: tf.Tensor) -> Tensors:
            names = tf.tile([list(config.label_names)], [tf.shape(images)[0], 1])
            return encode(images) | {"label_names": names}

        inputs = {"images": tf.TensorSpec((None, *config.shape))}
        return Serving(inputs, predict, encode, config.shape)
