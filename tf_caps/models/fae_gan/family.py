"""`--model=fae_gan`."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
import tensorflow as tf

from tf_caps.backbones.pretrained import read_weights
from tf_caps.data import FaceData, Faces, load_faces
from tf_caps.data.tables.labels import key
from tf_caps.errors import UsageError
from tf_caps.models import faces
from tf_caps.models.base import Tensors
from tf_caps.models.fae_gan.attributes import KEEP, PAPER_ATTRIBUTES
from tf_caps.models.fae_gan.config import EditorConfig
from tf_caps.models.fae_gan.curriculum import LabelledFaces, MatchedPairs
from tf_caps.models.fae_gan.editing import edit_photos
from tf_caps.models.fae_gan.evaluation import evaluate
from tf_caps.models.fae_gan.model import FaceEditor
from tf_caps.models.fae_gan.presets import PRESETS, RESNET
from tf_caps.models.fae_gan.report import make_report
from tf_caps.models.family import (
    Curriculum,
    Family,
    Metrics,
    PredictRequest,
    Serving,
)

logger = logging.getLogger(__name__)


class EditorFamily(Family[EditorConfig, FaceData, FaceEditor]):
    presets = PRESETS
    model_type = FaceEditor
    edit = staticmethod(edit_photos)
    report = staticmethod(make_report)
    predict_settings = faces.PhotoSettings

    def load_data(self, config: EditorConfig, skip_unreadable: bool = False) -> FaceData:
        data = load_faces(
            config.data,
            config.image_size,
            config.label_names,
            skip_unreadable,
            reading=config.reading,
        )
        return data if config.label_names else _paper_attributes_if_present(data)

    def resolve(self, config: EditorConfig, data: FaceData) -> EditorConfig:
        faces.with_known_labels(data, "train")
        if config.is_local and config.pretrained == RESNET:
            try:
                read_weights(RESNET)
            except UsageError as error:  # the preset is released as one that runs offline
                logger.warning("%s\nGoing on without it, which makes edits much worse.", error)
                config = replace(config, pretrained=None)
        return replace(config, label_names=config.label_names or data.label_names)

    def curriculum(self, model: FaceEditor, data: FaceData) -> Curriculum:
        if model.config.is_local:
            return MatchedPairs(model, data.train)
        return LabelledFaces(model.config, data.train)

    def finish(self, model: FaceEditor, data: FaceData) -> None:
        model.fit_judge(data.train)

    def evaluate(self, model: FaceEditor, data: FaceData, split: str) -> Metrics:
        return evaluate(model, faces.with_known_labels(data, split))

    def predict(self, model: FaceEditor, request: PredictRequest) -> Iterator[pd.DataFrame]:
        return faces.label_photos(model.config, request, model.probabilities)

    def serving(self, model: FaceEditor) -> Serving:
        config, count = model.config, len(model.config.label_names)

        def predict(images: tf.Tensor, attributes: tf.Tensor) -> Tensors:
            are_levels = (attributes == KEEP) | ((attributes >= 0) & (attributes <= 1))
            is_valid = tf.reduce_all(are_levels) & (tf.shape(attributes)[-1] == count)
            advice = f"attributes must hold {count} levels from 0 to 1, or -1 to keep, for a face."
            tf.debugging.Assert(is_valid, [advice])
            return model(images, attributes) | faces.served_names(config, images)

        inputs = {
            "images": tf.TensorSpec((None, *config.shape)),
            "attributes": tf.TensorSpec((None, count)),
        }
        return Serving(inputs, predict, model.call, config.shape, centre_square=True)


def _paper_attributes_if_present(data: FaceData) -> FaceData:
    """Of CelebA's 40 attributes, the paper edits 13. We add Smiling where it is there."""
    positions = {key(name): column for column, name in enumerate(data.label_names)}
    if not all(key(name) in positions for name in PAPER_ATTRIBUTES):
        return data
    columns = [
        positions[key(name)] for name in (*PAPER_ATTRIBUTES, "Smiling") if key(name) in positions
    ]
    train, validation, test = (
        Faces(part.images, part.labels[:, columns])
        for part in (data.train, data.validation, data.test)
    )
    names = tuple(data.label_names[column] for column in columns)
    return replace(data, label_names=names, train=train, validation=validation, test=test)
