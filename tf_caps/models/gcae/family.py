"""`--model=gcae`, which learns from pictures of one object each, or from scenes."""

from typing import Any

import tensorflow as tf

from tf_caps.clustering import counting
from tf_caps.clustering.descriptors import descriptors
from tf_caps.data.scenes.digit_scenes import NAME
from tf_caps.data.scenes.loading import load_scene_set
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.clusters import counted, with_names
from tf_caps.models.family import Curriculum, Metrics, Serving, Sorter
from tf_caps.models.figures import FigureFamily
from tf_caps.models.gcae import evaluation, prediction, viewing
from tf_caps.models.gcae.config import PRESETS, GcaeConfig, PredictSettings
from tf_caps.models.gcae.curriculum import SortedViews
from tf_caps.models.gcae.from_scenes import evaluation as scene_evaluation
from tf_caps.models.gcae.from_scenes.curriculum import ExplainedScenes, blob_sample
from tf_caps.models.gcae.from_scenes.report import scene_report
from tf_caps.models.gcae.from_scenes.settling import resolved
from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder
from tf_caps.models.gcae.report import report
from tf_caps.models.inference import sample
from tf_caps.models.settings import AUTO
from tf_caps.report import Report


class GcaeFamily(FigureFamily[GcaeConfig, GenerativeCapsuleAutoencoder], Sorter):
    """Its data is a `SceneSet` with `scenes`, and otherwise an `ImageData`."""

    presets = PRESETS
    model_type = GenerativeCapsuleAutoencoder
    predict_settings = PredictSettings
    predict = staticmethod(prediction.predict)
    coco = staticmethod(prediction.coco)

    def load_data(self, config: GcaeConfig, skip_unreadable: bool = False) -> Any:
        if config.scenes:
            return load_scene_set(config.data, skip_unreadable, config.reading)
        if config.data == NAME:
            raise UsageError(f"{NAME} holds scenes. It needs a run with --set scenes=true.")
        return super().load_data(config, skip_unreadable)

    def resolve(self, config: GcaeConfig, data: Any) -> GcaeConfig:
        if config.scenes:
            config = resolved(config, data.train)
            is_open = config.num_clusters == AUTO
            return (
                counted(config, descriptors(blob_sample(config, data.train))) if is_open else config
            )
        if config.num_clusters == AUTO:
            config = counted(config, descriptors(sample(data.train, counting.ENOUGH)))
        if len(data.train) < config.num_clusters:
            raise UsageError(
                f"{len(data.train)} training images cannot fill {config.num_clusters} clusters. "
                "Lower num_clusters, or add images."
            )
        return super().resolve(config, data)

    def curriculum(self, model: GenerativeCapsuleAutoencoder, data: Any) -> Curriculum:
        return (ExplainedScenes if model.config.scenes else SortedViews)(model, data.train)

    def finish(self, model: GenerativeCapsuleAutoencoder, data: Any) -> None:
        (scene_evaluation if model.config.scenes else evaluation).fit_novelty(model, data.train)

    def evaluate(self, model: GenerativeCapsuleAutoencoder, data: Any, split: str) -> Metrics:
        if model.config.scenes:
            return scene_evaluation.scores(model, data, split)
        return evaluation.scores(model, data.train, data.split(split))

    def report(
        self, model: GenerativeCapsuleAutoencoder, data: Any, split: str, metrics: Metrics
    ) -> Report:
        return (scene_report if model.config.scenes else report)(model, data, split, metrics)

    def serving(self, model: GenerativeCapsuleAutoencoder) -> Serving:
        if model.config.scenes:
            raise UsageError(
                "A run on scenes cannot be exported, since the search for its objects is not a "
                "TensorFlow graph. Use `predict`, or `explain` from Python."
            )

        def predict(images: tf.Tensor) -> Tensors:
            return with_names(model, model(images))

        def clusters(images: tf.Tensor) -> Tensors:
            outputs = predict(images)
            return {name: outputs[name] for name in ("cluster", "name", "confidence", "several")}

        def encode(images: tf.Tensor) -> Tensors:
            views, frame = viewing.see(model.config, images)
            return {"guess": tf.nn.softmax(model.guesser.guess(views).logits), "frame": frame}

        shape = model.config.shape
        inputs = {"images": tf.TensorSpec((None, *shape), tf.float32, name="images")}
        return Serving(inputs, predict, encode, shape, any_size=True, clusters=clusters)
