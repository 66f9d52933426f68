"""`--model=mlcr`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tf_caps.data import FaceData, load_faces
from tf_caps.models.base import Tensors
from tf_caps.models.faces import PhotoSettings, label_photos, served_names, with_known_labels
from tf_caps.models.family import AnyFamily, Curriculum, Family, Metrics, PredictRequest, Serving
from tf_caps.models.mlcr.config import FrozenViews, LabellerConfig, MixedViews
from tf_caps.models.mlcr.curriculum import FewLabels
from tf_caps.models.mlcr.evaluation import scores
from tf_caps.models.mlcr.model import FaceLabeller
from tf_caps.models.mlcr.presets import PRESETS, presets_for
from tf_caps.models.mlcr.report import make_report
from tf_caps.models.mlcr.supervision import divide, has_pool, shown_rows
from tf_caps.models.variants import with_presets


@dataclass(frozen=True)
class Source(FaceData):
    """Labelled faces, and how to read the unlabelled ones, which only a training does."""

    skip_unreadable: bool = False


class MlcrFamily(Family[LabellerConfig, Source, FaceLabeller]):
    presets = PRESETS
    model_type = FaceLabeller
    predict_settings = PhotoSettings
    report = staticmethod(make_report)

    def variant(self, preset: str, settings: Mapping[str, Any]) -> AnyFamily:
        # Only stored runs have these keys, and no preset does.
        if preset not in PRESETS or settings.keys() & {"class_aware", "both_frozen"}:
            return self
        backbone = getattr(PRESETS[preset], "backbone", None)
        return with_presets(self, presets_for({"backbone": backbone, **settings}))

    def load_data(self, config: LabellerConfig, skip_unreadable: bool = False) -> Source:
        faces = load_faces(
            config.data,
            config.image_size,
            config.label_names,
            skip_unreadable,
            fold=config.fold,
            reading=config.reading,
        )
        return Source(**vars(faces), skip_unreadable=skip_unreadable)

    def resolve(self, config: LabellerConfig, data: Source) -> LabellerConfig:
        if isinstance(config, MixedViews) and not has_pool(config, data):
            # A step keeps its size, since the few labelled faces of one could not train a ResNet.
            size = config.batch_size * (1 + config.unlabelled_ratio)
            config = replace(config, batch_size=size, unlabelled_ratio=0)
        return replace(config, label_names=config.label_names or data.label_names)

    def curriculum(self, model: FaceLabeller, data: Source) -> Curriculum:
        return FewLabels(model, *divide(model.config, data, data.skip_unreadable))

    def finish(self, model: FaceLabeller, data: Source) -> None:
        """Chooses the thresholds, from the labels that training saw and faces that it did not."""
        shown = shown_rows(model.config, data)
        hidden = data.train.images.subset(np.setdiff1d(np.arange(len(data.train)), shown))
        is_linear = isinstance(model.config, FrozenViews)  # which hardly learns faces by heart
        others = data.train if is_linear else data.validation
        fresh = hidden if len(hidden) > len(data.validation) else others.images
        model.choose_thresholds(fresh, data.train.labels[shown])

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

    def serving(self, model: FaceLabeller) -> Serving:
        config = model.config

        def predict(images: tf.Tensor) -> Tensors:
            return model(images) | served_names(config, images)

        inputs = {"images": tf.TensorSpec((None, *config.shape))}
        return Serving(inputs, predict, model.call, config.shape, centre_square=True)
