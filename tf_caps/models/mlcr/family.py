"""`--model=mlcr`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
import tensorflow as tf

from tf_caps.data import FaceData, load_faces
from tf_caps.models.base import Tensors
from tf_caps.models.faces import PhotoSettings, label_photos, served_names, with_known_labels
from tf_caps.models.family import Curriculum, Family, Metrics, PredictRequest, Serving
from tf_caps.models.inference import collect
from tf_caps.models.mlcr.config import MlcrConfig
from tf_caps.models.mlcr.curriculum import FewLabels
from tf_caps.models.mlcr.evaluation import scores
from tf_caps.models.mlcr.model import FaceLabeller
from tf_caps.models.mlcr.presets import PRESETS
from tf_caps.models.mlcr.report import make_report
from tf_caps.models.mlcr.supervision import divide
from tf_caps.report import Report


@dataclass(frozen=True)
class Source:
    """Labelled faces, and how to read the unlabelled ones, which only a training does."""

    faces: FaceData
    skip_unreadable: bool = False


class MlcrFamily(Family[MlcrConfig, Source, FaceLabeller]):
    presets = PRESETS
    model_type = FaceLabeller
    predict_settings = PhotoSettings

    def load_data(self, config: MlcrConfig, skip_unreadable: bool = False) -> Source:
        faces = load_faces(
            config.data, config.image_size, config.label_names, skip_unreadable, fold=config.fold
        )
        return Source(faces, skip_unreadable)

    def resolve(self, config: MlcrConfig, data: Source) -> MlcrConfig:
        return replace(config, label_names=config.label_names or data.faces.label_names)

    def curriculum(self, model: FaceLabeller, data: Source) -> Curriculum:
        return FewLabels(model, *divide(model.config, data.faces, data.skip_unreadable))

    def evaluate(self, model: FaceLabeller, data: Source, split: str) -> Metrics:
        config, faces = model.config, with_known_labels(data.faces, split)
        found = collect(model, faces.images)
        return scores(found, faces.labels, config.label_names, config.threshold)

    def predict(self, model: FaceLabeller, request: PredictRequest) -> Iterator[pd.DataFrame]:
        return label_photos(model.config, request, lambda faces: model(faces)["probabilities"])

    def report(self, model: FaceLabeller, data: Source, split: str, metrics: Metrics) -> Report:
        return make_report(model, data.faces, split, metrics)

    def serving(self, model: FaceLabeller) -> Serving:
        config = model.config

        def encode(images: tf.Tensor) -> Tensors:
            outputs = model(images)
            return outputs | {"present": outputs["probabilities"] > config.threshold}

        def predict(images: tf.Tensor) -> Tensors:
            return encode(images) | served_names(config, images)

        inputs = {"images": tf.TensorSpec((None, *config.shape))}
        return Serving(inputs, predict, encode, config.shape, centre_square=True)
