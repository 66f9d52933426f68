"""`--model=transforming_ae`."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
import tensorflow as tf

from tf_caps.data import ImageData
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum, ImageFamily, Metrics, PredictRequest, Serving
from tf_caps.models.transforming_ae import cnn, evaluation, prediction
from tf_caps.models.transforming_ae.config import PRESETS, TransformingConfig
from tf_caps.models.transforming_ae.model import TransformingAutoencoder
from tf_caps.models.transforming_ae.pairs import FreshPairs
from tf_caps.models.transforming_ae.report import make_report
from tf_caps.report import Report


class TransformingFamily(ImageFamily[TransformingConfig, TransformingAutoencoder]):
    presets = PRESETS
    predict_settings = prediction.Motion

    def resolve(self, config: TransformingConfig, data: ImageData) -> TransformingConfig:
        config = super().resolve(config, data)
        if not config.compare_cnn:
            return config
        if data.class_names is None:
            raise UsageError(
                f"compare_cnn trains classifiers, but {data.name} has no labels. "
                "Give data with a folder or a label for each class, or leave compare_cnn off."
            )
        return replace(config, cnn_classes=data.class_names)

    def build_model(self, config: TransformingConfig) -> TransformingAutoencoder:
        return TransformingAutoencoder(config)

    def curriculum(self, model: TransformingAutoencoder, data: ImageData) -> Curriculum:
        return FreshPairs(model.variant, data.train)

    def finish(self, model: TransformingAutoencoder, data: ImageData) -> None:
        if model.config.compare_cnn:
            cnn.train_classifier(model.rotated_cnn, model.config, data.train, rotated=True)
            cnn.train_classifier(model.upright_cnn, model.config, data.train, rotated=False)

    def evaluate(self, model: TransformingAutoencoder, data: ImageData, split: str) -> Metrics:
        return evaluation.evaluate(model, data, split)

    def predict(
        self, model: TransformingAutoencoder, request: PredictRequest
    ) -> Iterator[pd.DataFrame]:
        return prediction.predict(model, request)

    def report(
        self, model: TransformingAutoencoder, data: ImageData, split: str, metrics: Metrics
    ) -> Report:
        return make_report(model, data, split, metrics)

    def serving(self, model: TransformingAutoencoder) -> Serving:
        name, shape = model.variant.input_name, model.config.shape
        inputs = {
            "images": tf.TensorSpec((None, *shape)),
            name: tf.TensorSpec((None, *model.variant.input_shape)),
        }

        def predict(images: tf.Tensor, **transforms: tf.Tensor) -> Tensors:
            return model({"images": images, "transforms": transforms[name]})

        def encode(images: tf.Tensor, **transforms: tf.Tensor) -> Tensors:
            return model.encode(images, transforms[name])

        return Serving(inputs, predict, encode, shape)
