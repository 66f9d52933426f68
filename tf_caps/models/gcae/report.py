"""The report, which shows what the capsules draw."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_caps.data import ImageData, Split
from tf_caps.models.gcae.evaluation import interpret
from tf_caps.models.gcae.model import GenerativeCapsuleAutoencoder
from tf_caps.models.inference import Arrays, sample
from tf_caps.report import Picture, Report, Tiles, drawing, framed
from tf_caps.report.clusters import CLUSTER_MEANINGS, confusion, count_evidence, verdict
from tf_caps.report.content import score_rows, split_in_words

_MOST_VIEWS, _MOST_KINDS, _COLUMNS = 1000, 30, 12
_LARGE = (84, 84)
_SWEEP = np.linspace(-3, 3, 5)

MEANINGS = CLUSTER_MEANINGS | {
    "pixel_lin_match": "lin_match of k-means on the same views: the score to beat.",
    "reconstruction_mse": "Squared error of a pixel of the best capsule's drawing.",
    "mean_image_mse": "The same error if every answer is the mean training view.",
}


def report(
    model: GenerativeCapsuleAutoencoder, data: ImageData, split: str, metrics: dict[str, Any]
) -> Report:
    config, views = model.config, sample(data.split(split), _MOST_VIEWS)
    found = interpret(model, views, "cluster", "novelty", "view", "drawing")
    pictures = [*capsule_pictures(model), *drawn_pictures(model, found)]
    if config.framing:
        pictures.append(framed.what_was_seen(views, config.framing))
    result = (
        f"the images fill {metrics['effective_clusters']:.1f} of {config.num_clusters} clusters"
    )
    if "lin_match" in metrics:
        pictures.append(_confusion(model, found["cluster"], views, data))
        result = (
            f"{metrics['lin_match']:.1%} of the images fall in the cluster of their class "
            f"(k-means on the same views: {metrics['pixel_lin_match']:.1%})"
        )
    shown = split_in_words(data.called(split), data.name, config.data)
    summary = (
        f"{config.num_clusters} capsules that draw were trained without labels on {config.data} "
        f"for {config.steps:,} steps. On {shown}, "
        f"{result}. This model is our extension of stacked capsule autoencoders."
    )
    warnings = []
    if not metrics["reconstruction_mse"] < metrics["mean_image_mse"]:
        warnings.append(
            "The capsules draw no better than the mean image. Train for more steps. They draw one "
            "figure on a plain ground, and cannot draw photographs."
        )
    advice = "Try `--preset=cpu` or `--set num_clusters=auto`."
    if not config.framing:
        advice = "These pictures have no plain ground. Use `--model=scae --preset=photos`."
    rows = score_rows(MEANINGS, metrics, ".4g")
    return Report(
        "Generative capsule autoencoder",
        summary,
        rows,
        pictures,
        warnings,
        verdict=verdict(metrics, views.labels, advice),
    )


def capsule_pictures(model: GenerativeCapsuleAutoencoder) -> list[Picture | Tiles]:
    """What needs no data."""
    config = model.config
    kinds, size = np.arange(config.num_clusters), config.code_size
    shown = np.sort(np.argsort(-model.capsules.log_shares.numpy(), kind="stable")[:_MOST_KINDS])
    typical, colored = model.draw(kinds, size=_LARGE), _colored_parts(model, kinds)
    rows = {}
    for start in range(0, len(kinds), 10):
        last = min(start + 10, len(kinds)) - 1
        rows[f"clusters {start} to {last}"] = typical[start : start + 10]
        rows[f"parts of {start} to {last}"] = colored[start : start + 10]
    codes = np.eye(size)[:_COLUMNS, None, None] * _SWEEP[:, None]
    sweeps = model.draw(shown[:: -(-len(shown) // 3), None], code=codes)
    by_number = {f"number {n}": np.concatenate(each) for n, each in enumerate(sweeps)}
    samples = {title(model, kind): model.sample(_COLUMNS, kind, seed=kind) for kind in shown}
    return [
        *count_evidence(config.cluster_evidence),
        Picture(
            "kinds",
            "Each kind, as its capsule draws it",
            "The drawing of each cluster with a code of zeros, and below it the same with each "
            "part in its own colour. No two should be alike.",
            drawing.image_rows(rows),
        ),
        Picture(
            "code",
            "What each number of the code does",
            "In each row one number goes from -3 to 3 in five pictures, for a few kinds. Each kind "
            "gives the numbers its own meanings, and may leave some unused.",
            drawing.image_rows(by_number),
        ),
        Tiles(
            "samples",
            "New objects",
            "Drawn from random codes, with no input. A row should keep its kind and vary in style.",
            samples,
        ),
    ]


def drawn_pictures(model: GenerativeCapsuleAutoencoder, found: Arrays) -> list[Picture | Tiles]:
    """From the "cluster", "novelty", "view" and "drawing" of a sample of objects."""

    def pairs(rows: np.ndarray) -> np.ndarray:
        return np.concatenate(np.stack([found["view"][rows], found["drawing"][rows]], 1))

    kinds, sizes = np.unique(found["cluster"], return_counts=True)
    members = {
        title(model, kind): pairs(np.flatnonzero(found["cluster"] == kind)[: _COLUMNS // 2])
        for kind in np.sort(kinds[np.argsort(-sizes)[:_MOST_KINDS]])
    }
    oddest, novel = np.argsort(-found["novelty"])[: 2 * _COLUMNS], np.mean(found["novelty"] > 1)
    return [
        Tiles(
            "drawings",
            "Inputs beside their drawings",
            "Views of each cluster, each followed by what its capsule drew.",
            members,
        ),
        Picture(
            "unexplained",
            "What no capsule explains",
            f"Of a sample of {len(found['view']):,} objects, those of the highest novelty, each "
            "followed by its best drawing. "
            f"{novel:.1%} have a novelty above 1, where 1 % is usual. Look for damage, or for a "
            "kind that needs a cluster of its own.",
            drawing.image_grid(pairs(oddest), _COLUMNS),
        ),
    ]


def title(model: GenerativeCapsuleAutoencoder, kind: int) -> str:
    if kind < 0:
        return "blank"
    name = model.names()[kind]
    return f"cluster {kind}: {name}" if name else f"cluster {kind}"


def _colored_parts(model: GenerativeCapsuleAutoencoder, kinds: np.ndarray) -> np.ndarray:
    config, chosen = model.config, model.capsules.choose(kinds)
    parts = chosen.place(tf.zeros((len(kinds), config.latent_size)))
    colors = np.float32(np.tile(drawing.palette(config.num_parts), (len(kinds), 1, 1)))
    return chosen.drawing(parts._replace(colors=tf.constant(colors)), _LARGE).numpy()


def _confusion(
    model: GenerativeCapsuleAutoencoder, clusters: np.ndarray, views: Split, data: ImageData
) -> Picture:
    labels, names = np.asarray(views.labels)[clusters >= 0], data.class_names or ()
    return confusion(clusters[clusters >= 0], labels, model.config.num_clusters, names)
