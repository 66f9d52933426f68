"""The scores of both stages. Labels are read here, and nowhere in training."""

import logging
from typing import Any, get_args

import numpy as np
import tensorflow as tf
from sklearn import metrics

from tf_caps.clustering.kmeans import kmeans_centers
from tf_caps.data import Split
from tf_caps.evaluation import clustering
from tf_caps.evaluation.clustering import Labelled
from tf_caps.models.base import Tensors
from tf_caps.models.family import Metrics
from tf_caps.models.inference import Arrays, collect, sample, thumbnails
from tf_caps.models.scae.config import Reading
from tf_caps.models.scae.model import FIT_IMAGES, StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import PartAutoencoder

logger = logging.getLogger(__name__)

_BASELINE_IMAGES = 5_000
_SILHOUETTE_IMAGES = 2_000


def reconstruction_scores(model: PartAutoencoder[Any], train: Split, held_out: Split) -> Metrics:
    """The likelihood and squared errors of `held_out`, beside the error of the mean image."""

    def total(canvas: tf.Tensor) -> Tensors:
        return {"total": tf.reduce_sum(model.target(canvas), 0, keepdims=True)}

    train = sample(train, _BASELINE_IMAGES)
    mean_image = collect(model.placed(total), train)["total"].sum(0) / np.float32(len(train))

    def scores(canvas: tf.Tensor) -> Tensors:
        mixture = model.part_decoder.distribution(model.parts_of(canvas))
        target = model.target(canvas)
        drawings = {
            "reconstruction_mse": mixture.reconstruction(),
            "mixture_mean_mse": mixture.mean(),
            "mean_image_mse": mean_image,
        }
        errors = {
            name: tf.reduce_mean((x - target) ** 2, [1, 2, 3]) for name, x in drawings.items()
        }
        return errors | {"log_likelihood": mixture.log_prob(target)}

    by_image = collect(model.placed(scores), held_out)
    return {name: float(values.mean()) for name, values in sorted(by_image.items(), reverse=True)}


def cluster_scores(model: StackedCapsuleAutoencoder, train: Split, held_out: Split) -> Metrics:
    """Scores of the clusters of `held_out`. Those that need labels are left out without them."""
    found = described(model, held_out)
    sizes = np.bincount(found["cluster"], minlength=model.config.num_clusters)
    scores: Metrics = {
        "features": model.config.features,
        "cluster_sizes": sizes.tolist(),
        "effective_clusters": clustering.effective_clusters(sizes),
        "silhouette": _silhouette(found["summary"], found["cluster"]),
    }
    if held_out.labels is not None:
        scores = _label_scores(model, train, found, held_out) | scores
    for warning in warnings_about(scores):
        logger.warning("%s", warning)
    return scores


def warnings_about(scores: dict[str, Any]) -> list[str]:
    sizes, effective = scores["cluster_sizes"], scores["effective_clusters"]
    if effective > min(len(sizes), sum(sizes)) / 2:
        return []
    return [
        f"The clusters have collapsed: the images fill about {effective:.1f} of {len(sizes)}. "
        "Train for more steps or lower num_clusters. With information_weight, raise balance."
    ]


def _label_scores(
    model: StackedCapsuleAutoencoder, train: Split, found: Arrays, held_out: Split
) -> Metrics:
    config, fitting = model.config, sample(train, FIT_IMAGES)
    known = described(model, fitting)

    def pair(name: str) -> tuple[Labelled, Labelled]:
        return _labelled(known[name], fitting), _labelled(found[name], held_out)

    scores, by_reading = clustering.label_scores(*pair("cluster")), {}
    for reading in get_args(Reading):
        matched = scores["lin_match"]
        if reading != config.features:
            centers = kmeans_centers(known[reading], config.num_clusters)
            matched = clustering.lin_match(centers, *pair(reading))
        by_reading[f"lin_match_{reading}"] = matched
        by_reading[f"lin_pred_{reading}"] = clustering.lin_pred(*pair(reading))
    scores["lin_pred"] = by_reading[f"lin_pred_{config.features}"]
    scores["pixel_lin_match"] = _pixel_lin_match(model, sample(train, _BASELINE_IMAGES), held_out)
    return {**scores, **by_reading}


def _pixel_lin_match(model: StackedCapsuleAutoencoder, train: Split, held_out: Split) -> float:
    pixels = model.placed(lambda canvas: {"pixels": thumbnails(canvas)})
    known, found = (_labelled(collect(pixels, each)["pixels"], each) for each in (train, held_out))
    centers = kmeans_centers(known.values, model.config.num_clusters)
    return clustering.lin_match(centers, known, found)


def described(model: StackedCapsuleAutoencoder, images: Split) -> Arrays:
    """The model's `readings` of `images`, and the part encoder's "summary"."""

    def describe(canvas: tf.Tensor) -> Tensors:
        parts = model.parts_of(canvas)
        return model.readings(parts) | {"summary": parts["summary"]}

    return collect(model.placed(describe), images)


def _labelled(values: np.ndarray, images: Split) -> Labelled:
    return Labelled(values, np.asarray(images.labels))


def _silhouette(features: np.ndarray, clusters: np.ndarray) -> float:
    rows = np.random.default_rng(0).permutation(len(clusters))[:_SILHOUETTE_IMAGES]
    if not 1 < len(np.unique(clusters[rows])) < len(rows):
        return 0.0
    return float(metrics.silhouette_score(features[rows], clusters[rows], metric="cosine"))
