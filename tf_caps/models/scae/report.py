"""The reports of both stages."""

from typing import Any

import numpy as np

from tf_caps.data import ImageData, Split
from tf_caps.models.clusters import names_of
from tf_caps.models.inference import joined, sample
from tf_caps.models.scae import plots
from tf_caps.models.scae.evaluation import described, warnings_about
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.models.scae.pcae import PartAutoencoder
from tf_caps.report import Picture, Report, Tiles, framed
from tf_caps.report.clusters import (
    CLUSTER_MEANINGS,
    confusion,
    count_evidence,
    typical_images,
    verdict,
)
from tf_caps.report.content import graded, score_rows, split_in_words

_MOST_IMAGES, _EXPLAINED_IMAGES = 10_000, 128

_MEANINGS = CLUSTER_MEANINGS | {
    "lin_pred": "Accuracy of a linear classifier of the presences, which is given labels.",
    "pixel_lin_match": "lin_match of k-means on pixels: the score to beat.",
    "silhouette": "How far apart the clusters lie, up to 1. It needs no labels.",
    "reconstruction_mse": "Squared error of a pixel that is drawn by its likeliest part.",
    "mixture_mean_mse": "The same for the mean of all parts, to compare with other models.",
    "mean_image_mse": "The same error if every answer is the mean training image.",
    "log_likelihood": "Mean log-density of an image under its parts.",
}


def part_report(
    model: PartAutoencoder[Any], data: ImageData, split: str, metrics: dict[str, Any]
) -> Report:
    images = sample(data.split(split), _MOST_IMAGES)
    summary = (
        f"{model.config.num_parts} part capsules were {_trained(model, data, split)}, "
        f"{_drawn(metrics)}."
    )
    warnings = []
    if not metrics["reconstruction_mse"] < metrics["mean_image_mse"]:
        warnings.append("The parts draw no better than the mean image. Train for more steps.")
    pictures = _part_pictures(model, images)
    rows = score_rows(_MEANINGS, metrics, ".4g")
    error, trivial = metrics["reconstruction_mse"], metrics["mean_image_mse"]
    share = error / max(trivial, 1e-9)
    evidence = f"The parts draw the scored images with {share:.0%} of the mean image's error."
    advice = (
        "Start object capsules from them with --init.",
        "Train for more steps, or raise num_parts.",
    )
    judged = graded(error, trivial, 0.4 * trivial, evidence, *advice)
    return Report("Part capsule autoencoder", summary, rows, pictures, warnings, verdict=judged)


def object_report(
    model: StackedCapsuleAutoencoder, data: ImageData, split: str, metrics: dict[str, Any]
) -> Report:
    config = model.config
    images = sample(data.split(split), _MOST_IMAGES)
    found = described(model, images)
    presence, clusters = found["presence"], found["cluster"]
    pictures: list[Picture | Tiles] = [
        typical_images(images, found["summary"], clusters, names_of(model))
    ]
    pictures += count_evidence(config.cluster_evidence)
    pictures += _part_pictures(model, images)
    canvas = model.on_canvas(images.read(np.arange(min(len(images), _EXPLAINED_IMAGES))))
    pictures.append(plots.capsule_parts(model, canvas))
    if images.labels is None or data.class_names is None:
        names = [f"cluster {number}" for number in range(config.num_clusters)]
        pictures.append(plots.presence_map(presence, clusters, names))
        result = f"the images fill {metrics['effective_clusters']:.1f} of {len(names)} clusters"
    else:
        classes = data.class_names
        pictures.append(plots.presence_map(presence, images.labels, classes))
        pictures.append(confusion(clusters, images.labels, config.num_clusters, classes))
        result = (
            f"{metrics['lin_match']:.1%} of the images fall in the cluster of their class "
            f"(k-means on pixels: {metrics['pixel_lin_match']:.1%})"
        )
    objective = "The loss is the paper's."
    if config.information_weight:
        objective = "The loss uses mutual information, which is an extension of the paper."
    elif config.deal_between:
        objective += " The capsules were dealt out once in training, which is our extension."
    summary = (
        f"{config.num_parts} part capsules and {config.num_capsules} object capsules were "
        f"{_trained(model, data, split)}, {result}, and {_drawn(metrics)}. {objective}"
    )
    rows = score_rows(_MEANINGS, metrics, ".4g")
    advice = "Try --preset=cpu, num_clusters=auto or --model=gcae."
    if not config.framing:
        advice = "If these are photographs, use --preset=photos. Otherwise train for more steps."
    judged = verdict(metrics, images.labels, advice)
    return Report(
        "Stacked capsule autoencoder",
        summary,
        rows,
        pictures,
        warnings_about(metrics),
        verdict=judged,
    )


def _part_pictures(model: PartAutoencoder[Any], images: Split) -> list[Picture | Tiles]:
    canvas = model.on_canvas(images.read(np.arange(min(len(images), plots.COLUMNS))))
    parts, framing = model.parts_of(canvas), model.config.framing
    sources = {"from parts": parts}
    if isinstance(model, StackedCapsuleAutoencoder):
        sources["from votes"] = model.voted_parts(parts)
    found = joined(list(model.answer_batches(images, ["log_likelihood"])))
    return [
        *([framed.what_was_seen(images, framing)] if framing else []),
        plots.templates(model),
        plots.reconstructions(model, canvas, sources),
        plots.colored_parts(model, canvas, parts),
        plots.least_likely(images, found["log_likelihood"]),
    ]


def _trained(model: PartAutoencoder[Any], data: ImageData, split: str) -> str:
    config = model.config
    steps = "one step" if config.steps == 1 else f"{config.steps:,} steps"
    shown = split_in_words(data.called(split), data.name, config.data)
    return f"trained without labels on {config.data} for {steps}. On {shown}"


def _drawn(metrics: dict[str, Any]) -> str:
    return (
        f"reconstructions have a squared error of {metrics['reconstruction_mse']:.4f} a pixel "
        f"(the mean image: {metrics['mean_image_mse']:.4f})"
    )
