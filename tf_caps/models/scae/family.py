"""`--model=scae` and `--model=pcae`."""

from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
import tensorflow as tf

from tf_caps.data import ImageData
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum, ImageFamily, Metrics, PredictRequest, Serving
from tf_caps.models.scae import evaluation
from tf_caps.models.scae.curriculum import NeighborPairs, ShuffledImages
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import PartAutoencoder, PcaeConfigT
from tf_caps.models.scae.presets import PCAE_PRESETS, SCAE_PRESETS
from tf_caps.models.scae.report import object_report, part_report
from tf_caps.report import Report

ModelT = TypeVar("ModelT", bound=PartAutoencoder[Any])


class _CapsuleFamily(ImageFamily[PcaeConfigT, ModelT]):
    """What the two stages share."""

    model_type: type[ModelT]
    #: The outputs that `predict` writes. One with a second axis becomes NAME_0, NAME_1, ...
    columns: ClassVar[tuple[str, ...]]

    def build_model(self, config: PcaeConfigT) -> ModelT:
        model = self.model_type(config)
        model.build()
        return model

    def curriculum(self, model: ModelT, data: ImageData) -> Curriculum:
        return ShuffledImages(model.config, data.train)

    def evaluate(self, model: ModelT, data: ImageData, split: str) -> Metrics:
        return evaluation.reconstruction_scores(model, data.train, data.split(split))

    def predict(self, model: ModelT, request: PredictRequest) -> Iterator[pd.DataFrame]:
        @tf.function(input_signature=[_image_spec(model)])
        def infer(images: tf.Tensor) -> list[tf.Tensor]:
            outputs = model(images)
            return [outputs[name] for name in self.columns]

        for names, images in request.image_batches(model.config.shape):
            table: dict[str, Any] = {"file": names}
            for name, values in zip(self.columns, map(np.asarray, infer(images)), strict=True):
                if values.ndim == 1:
                    table[name] = values
                else:
                    table |= {f"{name}_{number}": each for number, each in enumerate(values.T)}
            yield pd.DataFrame(table)

    def serving(self, model: ModelT) -> Serving:
        def predict(images: tf.Tensor) -> Tensors:
            return model(images)

        return Serving({"images": _image_spec(model)}, predict, model.encode, model.config.shape)


class PcaeFamily(_CapsuleFamily[Any, PartAutoencoder[Any]]):
    presets = PCAE_PRESETS
    model_type = PartAutoencoder
    columns = ("log_likelihood", "part_presence")

    def report(
        self, model: PartAutoencoder[Any], data: ImageData, split: str, metrics: Metrics
    ) -> Report:
        return part_report(model, data, split, metrics)


class ScaeFamily(_CapsuleFamily[Any, StackedCapsuleAutoencoder]):
    presets = SCAE_PRESETS
    model_type = StackedCapsuleAutoencoder
    columns = ("cluster", "log_likelihood", "presence")

    def curriculum(self, model: StackedCapsuleAutoencoder, data: ImageData) -> Curriculum:
        if model.config.information_weight:
            return NeighborPairs(model, data.train)
        return super().curriculum(model, data)

    def finish(self, model: StackedCapsuleAutoencoder, data: ImageData) -> None:
        evaluation.fit_clusters(model, data.train)

    def evaluate(self, model: StackedCapsuleAutoencoder, data: ImageData, split: str) -> Metrics:
        clusters = evaluation.cluster_scores(model, data.train, data.split(split))
        return clusters | super().evaluate(model, data, split)

    def report(
        self, model: StackedCapsuleAutoencoder, data: ImageData, split: str, metrics: Metrics
    ) -> Report:
        return object_report(model, data, split, metrics)


def _image_spec(model: PartAutoencoder[Any]) -> tf.TensorSpec:
    return tf.TensorSpec((None, *model.config.shape), tf.float32, name="images")
