"""The scores: the error beside its baselines, and a number for each finding of the study."""

from collections import defaultdict

import numpy as np
import tensorflow as tf
from scipy import ndimage

from tf_caps.data import ImageData, Split
from tf_caps.models.base import Tensors
from tf_caps.models.family import Metrics
from tf_caps.models.inference import sample
from tf_caps.models.transforming_ae import cnn
from tf_caps.models.transforming_ae.equivariance import measure_equivariance
from tf_caps.models.transforming_ae.geometry import image_center
from tf_caps.models.transforming_ae.model import TransformingAutoencoder, squared_errors
from tf_caps.models.transforming_ae.pairs import HELD_OUT_BATCH, held_out_pairs
from tf_caps.models.transforming_ae.turning import ROTATING, turning_shares

_BASELINE_IMAGES = 5_000
_COMPARED_IMAGES = 32


def evaluate(model: TransformingAutoencoder, data: ImageData, split: str) -> Metrics:
    held_out = data.split(split)
    pairs = studied_pairs(model, held_out)
    equivariance = measure_equivariance(model, pairs["images"])
    return (
        errors(model, data.train, held_out)
        | {
            "equivariance_slope": float(np.median(equivariance.slopes)),
            "equivariance_gain": float(np.median(equivariance.gains)),
        }
        | _findings(model, pairs)
        | _cnn_accuracies(model, data, held_out)
    )


def studied_images(held_out: Split) -> Split:
    """The sample on which capsules are measured and drawn."""
    return sample(held_out, HELD_OUT_BATCH)


def studied_pairs(model: TransformingAutoencoder, held_out: Split) -> Tensors:
    return next(held_out_pairs(model.variant, studied_images(held_out)))


def errors(model: TransformingAutoencoder, train: Split, held_out: Split) -> Metrics:
    """The squared error of the model and of three trivial answers, on the same targets."""
    train = sample(train, _BASELINE_IMAGES)
    totals = [tf.reduce_sum(each["targets"], 0) for each in held_out_pairs(model.variant, train)]
    mean_target = tf.add_n(totals) / len(train)
    sums: dict[str, float] = defaultdict(float)
    for pairs in held_out_pairs(model.variant, held_out):
        answers = {
            "squared_error": model(pairs)["output"],
            "black_error": 0.0,
            "mean_target_error": mean_target,
            "copied_input_error": pairs["images"],
        }
        for name, answer in answers.items():
            sums[name] += float(tf.reduce_sum(squared_errors(answer, pairs["targets"])))
    return {name: total / len(held_out) for name, total in sums.items()}


def on_ink(images: np.ndarray, points: np.ndarray) -> np.ndarray:
    """[B,K]: whether points [B,K,2] lie on or next to a pixel of images [B,H,W,C] that is lit."""
    near = ndimage.maximum_filter(images.mean(-1) > 0.5, (1, 3, 3))
    # Points off the picture land in a dark frame.
    framed = np.pad(near, [(0, 0), (1, 1), (1, 1)])
    pixels = np.rint(np.nan_to_num(points) + image_center(near.shape[1:])) + 1
    columns, rows = np.moveaxis(np.clip(pixels, 0, np.add(near.shape[:0:-1], 1)).astype(int), -1, 0)
    return framed[np.arange(len(near))[:, None], rows, columns]


def _findings(model: TransformingAutoencoder, pairs: Tensors) -> Metrics:
    found = {k: v.numpy() for k, v in model.encode(pairs["images"], pairs["transforms"]).items()}
    targets, points = pairs["targets"].numpy(), model.variant.points(found["moved_poses"])
    hits = on_ink(targets, points)
    scores: Metrics = {
        "capsule_image_similarity": _similarity(model, pairs["images"][:_COMPARED_IMAGES]),
        "points_on_ink": float(hits.mean()),
        "points_on_other_ink": float(on_ink(np.roll(targets, 1, 0), points).mean()),
        "presence_ink_correlation": _correlation(found["presence"], hits),
    }
    if model.variant.has_centers:
        shares = turning_shares(model, pairs["images"])
        scores |= {
            "center_spread": float(np.sqrt(found["centers"].var(1).sum(-1).mean())),
            "rotating_capsules": int(np.sum(shares > ROTATING)),
            "turning_ink_correlation": _correlation(shares, hits.mean(0)),
        }
    return scores


def _similarity(model: TransformingAutoencoder, images: tf.Tensor) -> float:
    """The mean correlation of a capsule's image for one input with its image for the next."""
    reading, moved = model.read_and_move(images, model.variant.repeated(len(images)))
    drawn = model.capsules.capsule_images(reading.presence, moved).numpy()
    pairs = (two for each in drawn for two in zip(each, np.roll(each, 1, 0), strict=True))
    return float(np.mean([_correlation(*two) for two in pairs]))


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Pearson's, or 0 if either is constant."""
    one, other = (np.ravel(each - each.mean(dtype=np.float64)) for each in (one, other))
    return float(one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-30))


def _cnn_accuracies(model: TransformingAutoencoder, data: ImageData, held_out: Split) -> Metrics:
    """Left out for data whose classes are not those that the CNNs learned."""
    if not model.config.compare_cnn or data.class_names != model.config.cnn_classes:
        return {}
    return {
        "upright_cnn_on_upright": cnn.accuracy(model.upright_cnn, held_out, rotated=False),
        "upright_cnn_on_rotated": cnn.accuracy(model.upright_cnn, held_out, rotated=True),
        "rotated_cnn_on_rotated": cnn.accuracy(model.rotated_cnn, held_out, rotated=True),
    }
