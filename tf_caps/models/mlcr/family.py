"""`--model=mlcr`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import tensorflow as tf

from tf_caps.data import FaceData, load_faces
from tf_caps.models.base import Tensors
from tf_caps.models.faces import PhotoSettings, label_photos, served_names, with_known_labels
from tf_caps.models.family import Curriculum, Family, Metrics, PredictRequest, Serving
from tf_caps.models.inference import sample
from tf_caps.models.mlcr.config import MlcrConfig
from tf_caps.models.mlcr.curriculum import FewLabels
from tf_caps.models.mlcr.evaluation import scores
from tf_caps.models.mlcr.model import FaceLabeller
from tf_caps.models.mlcr.presets import PRESETS
from tf_caps.models.mlcr.pseudo_labels import decision_thresholds
from tf_caps.models.mlcr.report import make_report
from tf_caps.models.mlcr.supervision import divide, shown_rows
from tf_caps.report import Report

_THRESHOLD_FACES = 3000


@dataclass(frozen=True)
class Source(FaceData):
    """Labelled faces, and how to read the unlabelled ones, which only a training does."""

    skip_unreadable: bool = False


class MlcrFamily(Family[MlcrConfig, Source, FaceLabeller]):
    presets = PRESETS
    model_type = FaceLabeller
    predict_settings = PhotoSettings

    def load_data(self, config: MlcrConfig, skip_unreadable: bool = False) -> Source:
        faces = load_faces(
            config.data,
            config.image_size,
            config.label_names,
            skip_unreadable,
            fold=config.fold,
            reading=config.reading,
        )
        return Source(**vars(faces), skip_unreadable=skip_unreadable)

    def resolve(self, config: MlcrConfig, data: Source) -> MlcrConfig:
        return replace(config, label_names=config.label_names or data.label_names)

    def curriculum(self, model: FaceLabeller, data: Source) -> Curriculum:
        return FewLabels(model, *divide(model.config, data, data.skip_unreadable))

    def finish(self, model: FaceLabeller, data: Source) -> None:
        """Chooses the thresholds, from the labels that training saw and faces that it did not."""
        if model.config.threshold is None:
            shown = shown_rows(model.config, data)
            hidden = data.train.images.subset(np.setdiff1d(np.arange(len(data.train)), shown))
            # A linear classifier hardly learns many faces by heart, so its own will do.
            others = data.train if model.config.backbone else data.validation
            fresh = sample(
                hidden if len(hidden) > len(data.validation) else others.images, _THRESHOLD_FACES
            )
            found = model.answers(fresh)["probabilities"]
            model.own_thresholds.assign(decision_thresholds(found, data.train.labels[shown]))

    def evaluate(self, model: FaceLabeller, data: Source, split: str) -> Metrics:
        config, faces = model.config, with_known_labels(data, split)
        found = model.answers(faces.images)
        return scores(found, faces.labels, config.label_names, model.thresholds)

    def predict(self, model: FaceLabeller, request: PredictRequest) -> Iterator[pd.DataFrame]:
        names = np.array(model.config.label_names)
        for table in label_photos(
            model.config, request, lambda faces: model(faces)["probabilities"]
        ):
            found = table.iloc[:, 1 : 1 + len(names)].to_numpy() > model.thresholds
            table.insert(table.shape[1], "present", ["; ".join(names[row]) for row in found], True)
            yield table

    def report(self, model: FaceLabeller, data: Source, split: str, metrics: Metrics) -> Report:
        return make_report(model, data, split, metrics)

    def serving(self, model: FaceLabeller) -> Serving:
        config, thresholds = model.config, model.thresholds

        def encode(images: tf.Tensor) -> Tensors:
            outputs = model(images)
            return outputs | {"present": outputs["probabilities"] > thresholds}

        def predict(images: tf.Tensor) -> Tensors:
            return encode(images) | served_names(config, images)

        inputs = {"images": tf.TensorSpec((None, *config.shape))}
        return Serving(inputs, predict, encode, config.shape, centre_square=True)
