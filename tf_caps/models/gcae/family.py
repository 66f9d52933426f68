"""`--model=gcae`."""

import tensorflow as tf

from tf_caps.data import ImageData
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.family import Curriculum, Metrics, Serving
from tf_caps.models.figures import FigureFamily
from tf_caps.models.gcae import evaluation, prediction, report, viewing
from tf_caps.models.gcae.config import PRESETS, GcaeConfig, PredictSettings
from tf_caps.models.gcae.curriculum import SortedViews
from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder


class GcaeFamily(FigureFamily[GcaeConfig, GenerativeCapsuleAutoencoder]):
    presets = PRESETS
    model_type = GenerativeCapsuleAutoencoder
    predict_settings = PredictSettings
    predict = staticmethod(prediction.predict)
    report = staticmethod(report.report)

    def curriculum(self, model: GenerativeCapsuleAutoencoder, data: ImageData) -> Curriculum:
        if len(data.train) < (count := model.config.num_clusters):
            raise UsageError(
                f"{len(data.train)} training images cannot fill {count} clusters. "
                "Lower num_clusters, or add images."
            )
        return SortedViews(model, data.train)

    def finish(self, model: GenerativeCapsuleAutoencoder, data: ImageData) -> None:
        evaluation.fit_novelty(model, data.train)

    def evaluate(self, model: GenerativeCapsuleAutoencoder, data: ImageData, split: str) -> Metrics:
        return evaluation.scores(model, data.train, data.split(split))

    def serving(self, model: GenerativeCapsuleAutoencoder) -> Serving:
        """It does not refine: in stock ops that would take a hundred times as long."""

        def predict(images: tf.Tensor) -> Tensors:
            outputs = model(images, refine_steps=0)
            return outputs | {"name": tf.gather(("", *model.names()), outputs["cluster"] + 1)}

        def encode(images: tf.Tensor) -> Tensors:
            views, frame = viewing.see(model.config, images)
            return {"guess": tf.nn.softmax(model.guesser.guess(views).logits), "frame": frame}

        shape = model.config.shape
        inputs = {"images": tf.TensorSpec((None, *shape), tf.float32, name="images")}
        return Serving(inputs, predict, encode, shape, any_size=True)
