"""What is fitted after the last step, the scores and the report. Labels are read here alone."""

from typing import Any

import numpy as np

from tf_caps.clustering.kmeans import kmeans_centers
from tf_caps.clustering.neighbors import nearest_others
from tf_caps.clustering.projection import directions
from tf_caps.data import ImageData
from tf_caps.evaluation import clustering
from tf_caps.evaluation.clustering import Labelled
from tf_caps.models.clusters import names_of
from tf_caps.models.family import Metrics
from tf_caps.models.inference import sample
from tf_caps.models.photo_sorter.curriculum import MOST_PICTURES
from tf_caps.models.photo_sorter.model import PhotoCapsules
from tf_caps.report import Picture, Report, Tiles, clusters, drawing
from tf_caps.report.content import score_rows, split_in_words

_SHOWN = 2000

_MEANINGS = clusters.CLUSTER_MEANINGS | {
    "kmeans_lin_match": "lin_match of k-means on the same features: what the backbone gives alone.",
    "parts_lin_match": "lin_match if a picture goes to the capsule whose votes fit its parts.",
    "lin_pred": "Accuracy of a linear classifier of the features, which is given labels.",
    "neighbor_agreement": "How often a picture shares its cluster with the one most like it.",
}


def finish(model: PhotoCapsules, data: ImageData) -> None:
    images = sample(data.train, MOST_PICTURES)
    found = model.answers(images, ["embedding", "presence", "texture"])
    weights = found["presence"] / (found["presence"].sum(0) + 1e-9)
    model.centres.assign(weights.T @ found["embedding"])
    model.novelty.fit(found["embedding"], found["texture"])


def scores(model: PhotoCapsules, data: ImageData, split: str) -> Metrics:
    held_out, train = data.split(split), sample(data.train, MOST_PICTURES)
    found, count = model.answers(held_out), model.config.num_clusters
    sizes = np.bincount(found["cluster"], minlength=count)
    nearest = nearest_others(directions(found["embedding"]), 1)[:, 0]
    measured: Metrics = {
        "cluster_sizes": sizes.tolist(),
        "effective_clusters": clustering.effective_clusters(sizes),
        "neighbor_agreement": float(np.mean(found["cluster"] == found["cluster"][nearest])),
    }
    if train.labels is None or held_out.labels is None:
        return measured
    known, labels = model.answers(train), (train.labels, held_out.labels)

    def pair(name: str) -> list[Labelled]:
        return [Labelled(each[name], own) for each, own in zip((known, found), labels, strict=True)]

    centres = kmeans_centers(known["embedding"], count)
    by_votes = (Labelled(posterior.argmax(1), own) for posterior, own in pair("posterior"))
    return {
        **clustering.label_scores(*pair("cluster")),
        "kmeans_lin_match": clustering.lin_match(centres, *pair("embedding")),
        "parts_lin_match": clustering.matched_accuracy(*by_votes),
        "lin_pred": clustering.lin_pred(*pair("embedding")),
    } | measured


def report(model: PhotoCapsules, data: ImageData, split: str, metrics: dict[str, Any]) -> Report:
    config, images = model.config, sample(data.split(split), _SHOWN)
    found = model.answers(images)
    pictures: list[Picture | Tiles] = [
        clusters.typical_images(images, found["embedding"], found["cluster"], names_of(model)),
        Picture(
            "oddest",
            "The oddest pictures",
            "The pictures of the highest novelty. Look for any that do not belong.",
            drawing.image_grid(images.read(np.argsort(-found["novelty"])[:20]), 10),
        ),
        *clusters.count_evidence(config.cluster_evidence),
    ]
    result = (
        f"the images fill {metrics['effective_clusters']:.1f} of {config.num_clusters} clusters"
    )
    if images.labels is not None and data.class_names:
        pictures.append(
            clusters.confusion(
                found["cluster"], images.labels, config.num_clusters, data.class_names
            )
        )
        result = (
            f"{metrics['lin_match']:.1%} of the images fall in the cluster of their class "
            f"(k-means on the same features: {metrics['kmeans_lin_match']:.1%})"
        )
    shown = split_in_words(data.called(split), data.name, config.data)
    summary = (
        f"{config.num_clusters} object capsules were trained without labels on {config.data}. On "
        f"{shown}, {result}. Most of the work is done by "
        f"the backbone, {config.backbone}, which was pretrained on other images. This recipe is "
        "our extension of the paper."
    )
    verdict = clusters.verdict(
        metrics, images.labels, "Try num_clusters=auto, or max_side=224 for finer detail."
    )
    return Report(
        "Capsules on photographs",
        summary,
        score_rows(_MEANINGS, metrics, ".4g"),
        pictures,
        verdict=verdict,
    )
