"""`--model=fae_gan`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import tensorflow as tf

from tf_caps.backbones.frozen import SOURCES
from tf_caps.data import FaceData, Faces, load_faces
from tf_caps.data.tables.labels import key
from tf_caps.models import faces
from tf_caps.models.base import Tensors
from tf_caps.models.fae_gan.attributes import PAPER_ATTRIBUTES, can_be_met
from tf_caps.models.fae_gan.config import MethodConfig
from tf_caps.models.fae_gan.editing import edit_photos
from tf_caps.models.fae_gan.evaluation import evaluate
from tf_caps.models.fae_gan.model import BAD_WISHES, METHODS, FaceEditor
from tf_caps.models.fae_gan.photographic import config as photographic
from tf_caps.models.fae_gan.redrawing.fae import EditorConfig
from tf_caps.models.fae_gan.redrawing.presets import presets_of
from tf_caps.models.fae_gan.report import make_report
from tf_caps.models.family import AnyFamily, Curriculum, Family, Metrics, PredictRequest, Serving
from tf_caps.models.variants import chosen_kind, with_presets

_PRESETS = presets_of(EditorConfig) | photographic.PRESETS


class EditorFamily(Family[MethodConfig, FaceData, FaceEditor]):
    presets = _PRESETS
    model_type = FaceEditor
    edit = staticmethod(edit_photos)
    report = staticmethod(make_report)
    predict_settings = faces.PhotoSettings

    def variant(self, preset: str, settings: Mapping[str, Any]) -> AnyFamily:
        # Only stored runs have the local method, and no preset does.
        if preset not in _PRESETS or settings.get("method") == "local":
            return self
        kind = chosen_kind("method", METHODS, {"method": _PRESETS[preset].method, **settings})
        is_ours = kind is photographic.PhotographicConfig
        return with_presets(self, photographic.PRESETS if is_ours else presets_of(kind))

    def load_data(self, config: MethodConfig, skip_unreadable: bool = False) -> FaceData:
        data = load_faces(
            config.data,
            config.image_size,
            config.label_names,
            skip_unreadable,
            reading=config.reading,
        )
        return data if config.label_names else _paper_attributes_if_present(data)

    def resolve(self, config: MethodConfig, data: FaceData) -> MethodConfig:
        faces.with_known_labels(data, "train")
        if data.synthetic and getattr(config, "pretrained", None) == SOURCES["resnet18"]:
            config = replace(config, pretrained=None)  # type: ignore[call-arg]
        return replace(config, label_names=config.label_names or data.label_names)

    def curriculum(self, model: FaceEditor, data: FaceData) -> Curriculum:
        return model.game.curriculum(data.train)

    def finish(self, model: FaceEditor, data: FaceData) -> None:
        model.fit_judge(data.train)

    def evaluate(self, model: FaceEditor, data: FaceData, split: str) -> Metrics:
        return evaluate(model, faces.with_known_labels(data, split))

    def predict(self, model: FaceEditor, request: PredictRequest) -> Iterator[pd.DataFrame]:
        return faces.label_photos(model.config, request, model.probabilities)

    def serving(self, model: FaceEditor) -> Serving:
        config, count = model.config, len(model.config.label_names)

        def predict(images: tf.Tensor, attributes: tf.Tensor) -> Tensors:
            is_whole = tf.shape(attributes)[-1] == count
            tf.debugging.Assert(is_whole & can_be_met(attributes, config.label_names), [BAD_WISHES])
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
