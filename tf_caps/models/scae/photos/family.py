"""`--model=scae` with a `backbone`."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import tensorflow as tf

from tf_caps.backbones.dinov2 import PATCH
from tf_caps.backbones.store import FeatureStore
from tf_caps.clustering import counting, novelty
from tf_caps.clustering.projection import directions
from tf_caps.data import ImageData
from tf_caps.data.images import loading
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.clusters import counted, names_of, with_names
from tf_caps.models.family import Curriculum, Family, PredictRequest, Serving
from tf_caps.models.features import described
from tf_caps.models.inference import sample
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.photos import results
from tf_caps.models.scae.photos.curriculum import SimilarPhotos, summaries
from tf_caps.models.scae.photos.model import PhotoCapsules, backbone_of, conversion_of
from tf_caps.models.scae.prediction import cluster_table
from tf_caps.models.scae.presets import SCAE_PRESETS
from tf_caps.models.settings import AUTO

logger = logging.getLogger(__name__)


class PhotoFamily(Family[ScaeConfig, ImageData, PhotoCapsules]):
    presets = SCAE_PRESETS
    model_type = PhotoCapsules
    finish = staticmethod(results.finish)
    evaluate = staticmethod(results.scores)
    report = staticmethod(results.report)

    def load_data(self, config: ScaeConfig, skip_unreadable: bool = False) -> ImageData:
        parts, stretch = loading.read_parts(config.data, 1, config.reading), conversion_of(config)
        return loading.divided(
            config.data, parts, lambda each: loading.store(each, stretch, skip_unreadable)
        )

    def resolve(self, config: ScaeConfig, data: ImageData) -> ScaeConfig:
        height, width, channels = shape = data.train.image_shape
        config = replace(config, image_shape=shape)
        is_fit = height == width and channels == 3 and height % PATCH == 0
        config.require(
            is_fit, "image_shape", "square and RGB, with a side that is a multiple of 14"
        )
        if config.num_clusters == AUTO:
            backbone = backbone_of(config)
            backbone.load(config.pretrained)
            points = summaries(
                described(FeatureStore(backbone), sample(data.train, counting.ENOUGH))
            )
            config = counted(config, directions(points))
        wanted = f"at most the {len(data.train)} training images"
        config.require(config.num_clusters <= len(data.train), "num_clusters", wanted)
        return config

    def curriculum(self, model: PhotoCapsules, data: ImageData) -> Curriculum:
        return SimilarPhotos(model, data.train)

    def predict(self, model: PhotoCapsules, request: PredictRequest) -> Iterator[pd.DataFrame]:
        if request.invert:
            raise UsageError("This model reads photographs as they are. Drop --invert.")
        images, done, novel = request.images(model.conversion), 0, 0
        for outputs in model.answer_batches(images):
            files = images.names[done : (done := done + len(outputs["cluster"]))]
            novel += int(np.sum(outputs["novelty"] > 1))
            yield cluster_table(files, outputs, names_of(model), request.embeds)
        if novel >= novelty.MANY * done:
            logger.warning(
                "%d of %d inputs are unlike the training images (novelty above 1), so their "
                "cluster is a guess. Train on pictures like these.",
                *(novel, done),
            )

    def cluster_centres(self, model: PhotoCapsules) -> np.ndarray:
        return model.centres.numpy()

    def serving(self, model: PhotoCapsules) -> Serving:
        def predict(images: tf.Tensor) -> Tensors:
            return with_names(model, model(images))

        def clusters(images: tf.Tensor) -> Tensors:
            outputs = predict(images)
            return {name: outputs[name] for name in ("cluster", "name", "confidence")}

        inputs = {"images": tf.TensorSpec((None, *model.config.shape))}
        return Serving(
            inputs, predict, model.call, model.config.shape, clusters=clusters, resizing="bicubic"
        )
