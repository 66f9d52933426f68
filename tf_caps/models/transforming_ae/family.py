"""`--model=transforming_ae`."""

from dataclasses import replace

import tensorflow as tf

from tf_caps.data import ImageData
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum, ImageFamily, Serving
from tf_caps.models.transforming_ae import cnn, evaluation, prediction
from tf_caps.models.transforming_ae.config import PRESETS, TransformingConfig
from tf_caps.models.transforming_ae.model import TransformingAutoencoder
from tf_caps.models.transforming_ae.pairs import FreshPairs
from tf_caps.models.transforming_ae.report import make_report


class TransformingFamily(ImageFamily[TransformingConfig, TransformingAutoencoder]):
    presets = PRESETS
    model_type = TransformingAutoencoder
    evaluate = staticmethod(evaluation.evaluate)
    predict = staticmethod(prediction.predict)
    report = staticmethod(make_report)
    predict_settings = prediction.Motion

    def resolve(self, config: TransformingConfig, data: ImageData) -> TransformingConfig:
        config = super().resolve(config, data)
        if not config.compare_cnn:
            return config
        if not data.class_names or data.test.labels is None or data.validation.labels is None:
            raise UsageError(
                f"compare_cnn trains classifiers, but {data.name} has no labels. "
                "Give data with a folder or a label for each class, or leave compare_cnn off."
            )
        return replace(config, cnn_classes=data.class_names)

    def curriculum(self, model: TransformingAutoencoder, data: ImageData) -> Curriculum:
        return FreshPairs(model.variant, data.train)

    def finish(self, model: TransformingAutoencoder, data: ImageData) -> None:
        if model.config.compare_cnn:
            cnn.train_classifier(model.rotated_cnn, model.config, data.train, rotated=True)
            cnn.train_classifier(model.upright_cnn, model.config, data.train, rotated=False)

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
