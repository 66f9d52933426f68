"""`--model=scae` and `--model=pcae`."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import tensorflow as tf

from tf_caps.clustering import counting
from tf_caps.clustering.descriptors import descriptors
from tf_caps.data import ImageData
from tf_caps.models.base import Tensors
from tf_caps.models.clusters import counted, names_of, with_names
from tf_caps.models.family import Curriculum, Family, Metrics, PredictRequest, Serving, Sorter
from tf_caps.models.figures import FigureFamily
from tf_caps.models.inference import sample
from tf_caps.models.scae import evaluation, prediction
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.curriculum import NeighborPairs, ShuffledImages
from tf_caps.models.scae.doubts import Signs, are_blank, doubts
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import PartAutoencoder, PcaeConfigT
from tf_caps.models.scae.photos.family import PhotoFamily
from tf_caps.models.scae.presets import PCAE_PRESETS, SCAE_PRESETS
from tf_caps.models.scae.report import object_report, part_report
from tf_caps.models.settings import AUTO

logger = logging.getLogger(__name__)

ModelT = TypeVar("ModelT", bound=PartAutoencoder[Any])


class _CapsuleFamily(FigureFamily[PcaeConfigT, ModelT]):
    """What the two stages share."""

    def curriculum(self, model: ModelT, data: ImageData) -> Curriculum:
        return ShuffledImages(model.config, data.train)

    def evaluate(self, model: ModelT, data: ImageData, split: str) -> Metrics:
        return evaluation.reconstruction_scores(model, data.train, data.split(split))

    def serving(self, model: ModelT) -> Serving:
        def predict(images: tf.Tensor) -> Tensors:
            return model(images)

        shape = model.config.shape
        inputs = {"images": tf.TensorSpec((None, *shape), tf.float32, name="images")}
        return Serving(inputs, predict, model.encode, shape, any_size=bool(model.config.framing))


class PcaeFamily(_CapsuleFamily[Any, PartAutoencoder[Any]]):
    presets = PCAE_PRESETS
    model_type = PartAutoencoder
    report = staticmethod(part_report)

    def predict(
        self, model: PartAutoencoder[Any], request: PredictRequest
    ) -> Iterator[pd.DataFrame]:
        columns, inputs = (
            ("log_likelihood", "part_presence"),
            prediction.read_inputs(model, request),
        )
        for files, outputs in prediction.answers(model, inputs, request.invert, columns):
            yield prediction.table(files, outputs, columns)


class ScaeFamily(_CapsuleFamily[Any, StackedCapsuleAutoencoder], Sorter):
    presets = SCAE_PRESETS
    model_type = StackedCapsuleAutoencoder
    report = staticmethod(object_report)

    def variant(self, preset: str, settings: Mapping[str, Any]) -> Family[Any, Any, Any]:
        return PhotoFamily() if preset == "photos" or settings.get("backbone") else self

    def resolve(self, config: ScaeConfig, data: ImageData) -> ScaeConfig:
        if config.num_clusters == AUTO:
            config = counted(config, descriptors(sample(data.train, counting.ENOUGH)))
        return super().resolve(config, data)

    def serving(self, model: StackedCapsuleAutoencoder) -> Serving:
        def predict(images: tf.Tensor) -> Tensors:
            return with_names(model, model(images))

        def clusters(images: tf.Tensor) -> Tensors:
            outputs = model.encode(images)
            return with_names(model, {name: outputs[name] for name in ("cluster", "confidence")})

        return replace(super().serving(model), predict=predict, clusters=clusters)

    def curriculum(self, model: StackedCapsuleAutoencoder, data: ImageData) -> Curriculum:
        if model.config.information_weight:
            return NeighborPairs(model, data.train)
        return super().curriculum(model, data)

    def finish(self, model: StackedCapsuleAutoencoder, data: ImageData) -> None:
        evaluation.fit_clusters(model, data.train)
        evaluation.fit_familiarity(model, data.train)

    def predict(
        self, model: StackedCapsuleAutoencoder, request: PredictRequest
    ) -> Iterator[pd.DataFrame]:
        columns = (*prediction.CLUSTER_OUTPUTS, "embedding")
        inputs, signs = prediction.read_inputs(model, request), []
        for files, outputs in prediction.answers(model, inputs, request.invert, columns):
            signs.append((are_blank(outputs["image"]), outputs["novelty"], outputs["cluster"]))
            yield prediction.cluster_table(files, outputs, names_of(model), request.embeds)
        found = Signs(*map(np.concatenate, zip(*signs, strict=True)))
        for doubt in doubts(model, inputs, request.invert, found):
            logger.warning("%s", doubt)

    def evaluate(self, model: StackedCapsuleAutoencoder, data: ImageData, split: str) -> Metrics:
        clusters = evaluation.cluster_scores(model, data.train, data.split(split))
        return clusters | super().evaluate(model, data, split)
