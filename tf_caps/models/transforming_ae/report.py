"""The report: every picture of the visualisation study that the variant has."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.data import ImageData
from tf_caps.models.base import Tensors
from tf_caps.models.transforming_ae import image_plots, pose_plots
from tf_caps.models.transforming_ae.equivariance import measure_equivariance
from tf_caps.models.transforming_ae.evaluation import studied_images, studied_pairs
from tf_caps.models.transforming_ae.model import TransformingAutoencoder
from tf_caps.models.transforming_ae.slider import slider
from tf_caps.models.transforming_ae.turning import turning_shares
from tf_caps.report import Picture, Report
from tf_caps.report.content import graded, score_rows, split_in_words

_TASKS = {
    "translation": "shift images",
    "rotation": "turn images, each capsule about its own centre",
    "shared_rotation": "turn images, all capsules about one centre",
    "affine": "apply affine maps to images",
}

_MEANINGS = {
    "squared_error": "Between output and target, summed over an image. Lower is better.",
    "black_error": "The same error if every answer is black.",
    "mean_target_error": "The same error if every answer is the mean training target.",
    "copied_input_error": "The same error if the answer is the input.",
    "equivariance_slope": "Of the pose read from a moved image on the moved pose; 1 is ideal.",
    "equivariance_gain": "How far a pose moves with its input, over how far it should.",
    "capsule_image_similarity": "Correlation of one capsule's images for two inputs.",
    "points_on_ink": "The share of moved poses within a pixel of the target's ink.",
    "points_on_other_ink": "The same share on another image's target: what chance gives.",
    "presence_ink_correlation": "Between a capsule's presence and its pose lying on ink.",
    "center_spread": "How far the centres lie from their mean, in pixels (root mean square).",
    "rotating_capsules": "Capsules whose image turns more than it stands still.",
    "turning_ink_correlation": "Between a capsule's turning share and its pose lying on ink.",
    "upright_cnn_on_upright": "Accuracy of a CNN trained and tested on upright images.",
    "upright_cnn_on_rotated": "Accuracy of that CNN on images turned by any angle.",
    "rotated_cnn_on_rotated": "Accuracy on those images of a CNN trained on rotated ones.",
}


def make_report(
    model: TransformingAutoencoder, data: ImageData, split: str, metrics: dict[str, Any]
) -> Report:
    config, pairs = model.config, studied_pairs(model, data.split(split))
    trivial = min(metrics[f"{name}_error"] for name in ("black", "mean_target", "copied_input"))
    shown = split_in_words(data.called(split), data.name, config.data)
    summary = (
        f"{config.num_capsules} capsules learned to {_TASKS[config.variant]}, without labels, in "
        f"{config.steps:,} steps on {config.data}. On {shown}, the "
        f"squared error is {metrics['squared_error']:.2f} an image (the best trivial answer: "
        f"{trivial:.2f})."
    )
    if "upright_cnn_on_upright" in metrics:
        summary += (
            f" A CNN trained on upright images falls from {metrics['upright_cnn_on_upright']:.1%} "
            f"to {metrics['upright_cnn_on_rotated']:.1%} accuracy when they are rotated."
        )
    rows = score_rows(_MEANINGS, metrics, ".4g")
    few = {name: tf.gather(each, _shown_rows(data, split)) for name, each in pairs.items()}
    pictures, panels = _pictures(model, few, pairs["images"]), [slider(model, few["images"])]
    error = metrics["squared_error"]
    evidence = (
        f"Its moved images have {error / max(trivial, 1e-9):.0%} of the error of a trivial answer."
    )
    advice = "Move your own images with `predict`.", "Train for more steps, or use --preset=cpu."
    verdict = graded(error, trivial, 0.4 * trivial, evidence, *advice)
    return Report("Transforming auto-encoder", summary, rows, pictures, (), panels, verdict)


def _shown_rows(data: ImageData, split: str) -> np.ndarray:
    """The first few of the studied images, from a 3 on if there is one, as in the study."""
    images, first = studied_images(data.split(split)), 0
    if data.class_names and "3" in data.class_names:
        first = int(np.argmax(images.labels == data.class_names.index("3")))
    return np.roll(np.arange(len(images)), -first)[: image_plots.COLUMNS]


def _pictures(model: TransformingAutoencoder, few: Tensors, images: tf.Tensor) -> list[Picture]:
    """Draws the `few` pairs, and measures the capsules on all `images`."""
    config, drawn = model.config, image_plots.Drawn(model, few)
    shares = turning_shares(model, images) if model.variant.has_centers else None
    pictures = [
        image_plots.outputs(drawn),
        image_plots.sums(drawn),
        image_plots.capsule_images(drawn),
        image_plots.across_inputs(model, few["images"]),
        image_plots.generation_weights(model, drawn),
        pose_plots.pose_points(drawn, shares),
    ]
    if shares is not None and drawn.centers is not None:
        pictures.append(pose_plots.centers(drawn, drawn.centers))
        pictures += image_plots.turning_capsules(model, few["images"][0], shares)
    inputs_vary = bool(config.input_shift or config.input_angle)
    pictures.append(pose_plots.equivariance(measure_equivariance(model, images), inputs_vary))
    if config.compare_cnn:
        pictures.append(image_plots.cnn_comparison(model, drawn))
    return pictures
