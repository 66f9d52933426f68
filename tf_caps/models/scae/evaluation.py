"""The scores of both stages. Labels are read here, and nowhere in training."""

import logging
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
import tensorflow as tf
from sklearn import metrics

from tf_caps.clustering.kmeans import kmeans_centers
from tf_caps.data import Split
from tf_caps.evaluation import clustering
from tf_caps.evaluation.clustering import Labelled
from tf_caps.layers.augmentation.views import canvas_offsets, place
from tf_caps.models.base import Tensors
from tf_caps.models.family import Metrics
from tf_caps.models.inference import Arrays, ImageFunction, collect, sample, thumbnails
from tf_caps.models.scae.config import Reading
from tf_caps.models.scae.familiarity import misfit
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import PartAutoencoder

logger = logging.getLogger(__name__)

# The most training images that k-means and the classifier are fitted on.
_FIT_IMAGES = 20_000
_BASELINE_IMAGES = 5_000
_FAMILIAR_IMAGES = 6_000
_SILHOUETTE_IMAGES = 2_000


def placed(model: PartAutoencoder[Any], function: ImageFunction) -> ImageFunction:
    """Calls `function` with images put anywhere on the canvas, as the paper's tests do.

    The place is a hash of the image, so it does not depend on the order or the batch.
    """
    margin = model.config.canvas_margin

    def on_canvas(images: tf.Tensor) -> Tensors:
        digest = tf.cast(tf.fingerprint(images)[:, :2], tf.float32)
        return function(place(images, canvas_offsets((digest - 127.5) / 128, margin), margin))

    return on_canvas if margin else function


def reconstruction_scores(model: PartAutoencoder[Any], train: Split, held_out: Split) -> Metrics:
    """The likelihood and squared errors of `held_out`, beside the error of the mean image."""

    def total(canvas: tf.Tensor) -> Tensors:
        return {"total": tf.reduce_sum(model.target(canvas), 0, keepdims=True)}

    train = sample(train, _BASELINE_IMAGES)
    mean_image = collect(placed(model, total), train)["total"].sum(0) / np.float32(len(train))

    def scores(canvas: tf.Tensor) -> Tensors:
        mixture = model.part_decoder.distribution(model.part_encoder(canvas, training=False))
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

    by_image = collect(placed(model, scores), held_out)
    return {name: float(values.mean()) for name, values in sorted(by_image.items(), reverse=True)}


def fit_clusters(model: StackedCapsuleAutoencoder, train: Split) -> None:
    """Stores in `model` the k-means centres of its presences on `train`."""
    presence = _describe(model, sample(train, _FIT_IMAGES))["presence"]
    model.cluster_centers.assign(kmeans_centers(presence, model.config.num_clusters))


def fit_familiarity(model: StackedCapsuleAutoencoder, train: Split) -> None:
    """Stores in `model` what it needs to tell images that are unlike `train`."""

    def signs(canvas: tf.Tensor) -> Tensors:
        parts = model.part_encoder(canvas, training=False)
        drawing = model.reconstruct(parts, canvas)["reconstruction"]
        return {"summary": parts["summary"], "misfit": misfit(drawing, model.target(canvas))}

    model.familiar.fit(**collect(placed(model, signs), sample(train, _FAMILIAR_IMAGES)))


def cluster_scores(model: StackedCapsuleAutoencoder, train: Split, held_out: Split) -> Metrics:
    """Scores of the clusters of `held_out`. Those that need labels are left out without them."""
    found = _describe(model, held_out)
    sizes = np.bincount(found["cluster"], minlength=model.config.num_clusters)
    scores: Metrics = {
        "features": model.config.features,
        "cluster_sizes": sizes.tolist(),
        "effective_clusters": clustering.effective_clusters(sizes),
        "silhouette": _silhouette(found["summary"], found["cluster"]),
    }
    if held_out.labels is not None:
        scores = dict(_label_scores(model, train, found, held_out)) | scores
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
) -> Iterator[tuple[str, float]]:
    config = model.config
    fitting = sample(train, _FIT_IMAGES)
    known = _describe(model, fitting)
    by_reading = {}
    for reading in get_args(Reading):
        sets = _labelled(known[reading], fitting), _labelled(found[reading], held_out)
        if reading == config.features:
            centers = model.cluster_centers.numpy()
        else:
            centers = kmeans_centers(known[reading], config.num_clusters)
        by_reading[f"lin_match_{reading}"] = clustering.lin_match(centers, *sets)
        by_reading[f"lin_pred_{reading}"] = clustering.lin_pred(*sets)
    for name in ("lin_match", "lin_pred"):
        yield name, by_reading[f"{name}_{config.features}"]
    clusters = _labelled(known["cluster"], fitting), _labelled(found["cluster"], held_out)
    yield "majority_match", clustering.majority_match(*clusters)
    yield "nmi", float(metrics.normalized_mutual_info_score(held_out.labels, found["cluster"]))
    yield "pixel_lin_match", _pixel_lin_match(model, sample(train, _BASELINE_IMAGES), held_out)
    yield from by_reading.items()


def _pixel_lin_match(model: StackedCapsuleAutoencoder, train: Split, held_out: Split) -> float:
    pixels = placed(model, lambda canvas: {"pixels": thumbnails(canvas)})
    known, found = (_labelled(collect(pixels, each)["pixels"], each) for each in (train, held_out))
    centers = kmeans_centers(known.values, model.config.num_clusters)
    return clustering.lin_match(centers, known, found)


def _describe(model: StackedCapsuleAutoencoder, images: Split) -> Arrays:
    def describe(canvas: tf.Tensor) -> Tensors:
        parts = model.part_encoder(canvas, training=False)
        outputs = model.describe(parts) | {"summary": parts["summary"]}
        return {name: value for name, value in outputs.items() if not name.startswith("part_")}

    return collect(placed(model, describe), images)


def _labelled(values: np.ndarray, images: Split) -> Labelled:
    return Labelled(values, np.asarray(images.labels))


def _silhouette(features: np.ndarray, clusters: np.ndarray) -> float:
    rows = np.random.default_rng(0).permutation(len(clusters))[:_SILHOUETTE_IMAGES]
    if not 1 < len(np.unique(clusters[rows])) < len(rows):
        return 0.0
    return float(metrics.silhouette_score(features[rows], clusters[rows], metric="cosine"))
