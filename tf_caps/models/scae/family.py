"""`--model=scae` and `--model=pcae`."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd
import tensorflow as tf

from tf_caps.clustering import counting
from tf_caps.clustering.descriptors import descriptors
from tf_caps.data import ImageData, Split
from tf_caps.data.images.figures import Cut
from tf_caps.models import answers, get_photo_sorter
from tf_caps.models.clusters import counted, with_clusters
from tf_caps.models.family import AnyFamily, Curriculum, Metrics, PredictRequest, Serving, Sorter
from tf_caps.models.figures import FigureFamily
from tf_caps.models.inference import NOT_WORTH_TRACING, joined, sample
from tf_caps.models.scae import evaluation
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.curriculum import NeighborPairs, ShuffledImages
from tf_caps.models.scae.dealing import DealtCapsules
from tf_caps.models.scae.doubts import doubts
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import PartAutoencoder, PcaeConfigT
from tf_caps.models.scae.presets import PCAE_PRESETS, SCAE_PRESETS
from tf_caps.models.scae.report import object_report, part_report
from tf_caps.models.settings import AUTO

logger = logging.getLogger(__name__)

ModelT = TypeVar("ModelT", bound=PartAutoencoder[Any])

# Fitting the clusters and scoring them take memory and time that grow with the product of these.
_MOST_CLUSTERS, _MOST_CAPSULES = 300, 1500


class _CapsuleFamily(FigureFamily[PcaeConfigT, ModelT]):
    """What the two stages share."""

    def curriculum(self, model: ModelT, data: ImageData) -> Curriculum:
        return ShuffledImages(model.config, data.train)

    def evaluate(self, model: ModelT, data: ImageData, split: str) -> Metrics:
        return evaluation.reconstruction_scores(model, data.train, data.split(split))

    def serving(self, model: ModelT) -> Serving:
        shape = model.config.shape
        inputs = {"images": tf.TensorSpec((None, *shape), tf.float32, name="images")}
        any_size = bool(model.config.framing)
        return Serving(inputs, lambda images: model(images), model.encode, shape, any_size=any_size)


class PcaeFamily(_CapsuleFamily[Any, PartAutoencoder[Any]]):
    presets = PCAE_PRESETS
    model_type = PartAutoencoder
    report = staticmethod(part_report)

    def predict(
        self, model: PartAutoencoder[Any], request: PredictRequest
    ) -> Iterator[pd.DataFrame]:
        inputs, names = _inputs(model, request), ("log_likelihood", "part_presence")
        batches = model.answer_batches(inputs, names, request.invert)
        for outputs in answers.with_files(inputs, batches):
            yield answers.table(outputs, ("file", *names))


class ScaeFamily(_CapsuleFamily[Any, StackedCapsuleAutoencoder], Sorter):
    presets: Mapping[str, Any] = {**SCAE_PRESETS, "photos": get_photo_sorter().presets["photos"]}
    model_type = StackedCapsuleAutoencoder
    report = staticmethod(object_report)

    def variant(self, preset: str, settings: Mapping[str, Any]) -> AnyFamily:
        return get_photo_sorter() if preset == "photos" or settings.get("backbone") else self

    def resolve(self, config: ScaeConfig, data: ImageData) -> ScaeConfig:
        if config.num_clusters == AUTO:
            config = counted(config, descriptors(sample(data.train, counting.ENOUGH)))
        wanted = f"at most {_MOST_CLUSTERS} for scae; --model=gcae takes more"
        config.require(config.num_clusters <= _MOST_CLUSTERS, "num_clusters", wanted)
        key = "num_groups" if config.presence == "softmax" else "num_objects"
        wanted = f"lower, for at most {_MOST_CAPSULES:,} capsules"
        config.require(config.num_capsules <= _MOST_CAPSULES, key, wanted)
        return super().resolve(config, data)

    def serving(self, model: StackedCapsuleAutoencoder) -> Serving:
        return with_clusters(model, super().serving(model))

    def curriculum(self, model: StackedCapsuleAutoencoder, data: ImageData) -> Curriculum:
        if model.config.information_weight:
            return NeighborPairs(model, data.train)
        if model.config.deal_between:
            return DealtCapsules(model, data.train)
        return super().curriculum(model, data)

    def finish(self, model: StackedCapsuleAutoencoder, data: ImageData) -> None:
        model.fit_clusters(data.train)

    def predict(
        self, model: StackedCapsuleAutoencoder, request: PredictRequest
    ) -> Iterator[pd.DataFrame]:
        inputs, signs = _inputs(model, request), []
        batches = model.answer_batches(inputs, answers.TABULATED, request.invert)
        for outputs in answers.with_files(inputs, batches):
            signs.append({name: outputs[name] for name in ("cluster", "novelty")})
            yield answers.cluster_table(model, outputs, request.embeds)
        for doubt in doubts(model, inputs, request.invert, **joined(signs)):
            logger.warning("%s", doubt)

    def evaluate(self, model: StackedCapsuleAutoencoder, data: ImageData, split: str) -> Metrics:
        clusters = evaluation.cluster_scores(model, data.train, data.split(split))
        return clusters | super().evaluate(model, data, split)


def _inputs(model: PartAutoencoder[Any], request: PredictRequest) -> Split:
    conversion, count = model.conversion, sum(len(part.names) for part in request.parts)
    if isinstance(conversion, Cut) and count <= NOT_WORTH_TRACING:
        conversion = replace(conversion, traced=False)
    return request.images(conversion)
