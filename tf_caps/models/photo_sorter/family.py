"""`--model=scae` with `--preset=photos`, or with a `backbone`."""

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
from tf_caps.models import answers
from tf_caps.models.clusters import counted, with_clusters
from tf_caps.models.family import Curriculum, Family, PredictRequest, Serving, Sorter
from tf_caps.models.features import described
from tf_caps.models.inference import sample
from tf_caps.models.photo_sorter import results
from tf_caps.models.photo_sorter.config import PhotoSorterConfig
from tf_caps.models.photo_sorter.curriculum import SimilarPictures, summaries
from tf_caps.models.photo_sorter.model import PhotoCapsules, backbone_of, conversion_of
from tf_caps.models.settings import AUTO

logger = logging.getLogger(__name__)

# Scoring holds a presence for each cluster and training picture.
_MOST_CLUSTERS = 2000


class PhotoSorterFamily(Family[PhotoSorterConfig, ImageData, PhotoCapsules], Sorter):
    presets = dict.fromkeys(("photos", "quick"), PhotoSorterConfig())
    model_type = PhotoCapsules
    finish = staticmethod(results.finish)
    evaluate = staticmethod(results.scores)
    report = staticmethod(results.report)

    def load_data(self, config: PhotoSorterConfig, skip_unreadable: bool = False) -> ImageData:
        parts, stretch = loading.read_parts(config.data, 1, config.reading), conversion_of(config)
        return loading.divided(
            config.data, parts, lambda each: loading.store(each, stretch, skip_unreadable)
        )

    def resolve(self, config: PhotoSorterConfig, data: ImageData) -> PhotoSorterConfig:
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
        most = min(len(data.train), _MOST_CLUSTERS)
        wanted = f"at most {most:,}, with {len(data.train):,} training images"
        config.require(config.num_clusters <= most, "num_clusters", wanted)
        return config

    def curriculum(self, model: PhotoCapsules, data: ImageData) -> Curriculum:
        return SimilarPictures(model, data.train)

    def predict(self, model: PhotoCapsules, request: PredictRequest) -> Iterator[pd.DataFrame]:
        if request.invert:
            raise UsageError("This model reads photographs as they are. Drop --invert.")
        images, novel = request.images(model.conversion), 0
        for outputs in answers.with_files(images, model.answer_batches(images)):
            novel += int(np.sum(outputs["novelty"] > 1))
            yield answers.cluster_table(model, outputs, request.embeds)
        if novel >= novelty.MANY * len(images):
            logger.warning(
                "%d of %d inputs are unlike the training images (novelty above 1), so their "
                "cluster is a guess. Train on pictures like these.",
                *(novel, len(images)),
            )

    def cluster_centres(self, model: PhotoCapsules) -> np.ndarray:
        return model.centres.numpy()

    def serving(self, model: PhotoCapsules) -> Serving:
        shape = model.config.shape
        inputs = {"images": tf.TensorSpec((None, *shape))}
        return with_clusters(model, Serving(inputs, model, model.call, shape, resizing="bicubic"))
