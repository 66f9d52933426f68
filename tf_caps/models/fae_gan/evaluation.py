"""Scores of reconstructions and of single edits. Unknown labels count nowhere."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
import tensorflow as tf
from tqdm import tqdm

from tf_caps.data import Faces
from tf_caps.data.tables.labels import key
from tf_caps.evaluation.similarity import psnr, ssim
from tf_caps.models.base import Tensors
from tf_caps.models.fae_gan import appearance
from tf_caps.models.fae_gan.model import FaceEditor
from tf_caps.models.family import Metrics
from tf_caps.models.inference import Arrays, joined

logger = logging.getLogger(__name__)

_PIXELS_PER_BATCH = 100_000
_MOST_COMPARED = 300


def evaluate(model: FaceEditor, faces: Faces) -> Metrics:
    found = _measure(model, faces)
    metrics: Metrics = {name: float(found[name].mean()) for name in ("psnr", "ssim")}
    metrics |= appearance_scores(found, faces.labels, model.config.label_names)
    metrics["intensity"] = model.config.intensity
    metrics |= edit_scores(found, faces.labels, model.config.label_names)
    if metrics["edit_accuracy"] <= metrics["edit_accuracy_reconstruction"]:  # type: ignore[operator]
        logger.warning("The judge finds the edits no better than making none. Train longer.")
    return metrics


def edit_scores(verdicts: Arrays, labels: np.ndarray, names: Sequence[str]) -> dict[str, float]:
    """Means over the attributes, then the scores of each.

    `verdicts` holds the judge's booleans for the `original` and the `reconstruction` [n,C], and
    for `edits` [n,C,C], whose second axis is the attribute that was flipped.
    """
    truth = np.where(labels >= 0, labels, np.nan)

    def differs(verdict: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(np.abs(verdict - truth), columns=names)

    def others_differ(edits: np.ndarray) -> float:
        shares = [
            differs(edits[:, i]).drop(columns=name)[labels[:, i] >= 0].stack().mean()
            for i, name in enumerate(names)
        ]
        return float(np.nan_to_num(pd.Series(shares, dtype=float).mean()))

    success = differs(np.diagonal(verdicts["edits"], axis1=1, axis2=2))
    unedited = differs(verdicts["original"]).mean()
    with_it, without = (
        1 - differs(verdicts["original"]).where(labels == state).mean() for state in (1, 0)
    )
    share = pd.DataFrame(truth, columns=names).mean()
    table = pd.DataFrame(
        {
            "edit_accuracy": success.mean(),
            "edit_accuracy_unedited": unedited,
            "add_accuracy": success.where(labels == 0).mean(),
            "remove_accuracy": success.where(labels == 1).mean(),
            "edit_accuracy_real": (1 - share) * with_it + share * without,
            "add_accuracy_real": with_it,
            "remove_accuracy_real": without,
            "judge_accuracy": 1 - unedited,
        }
    )
    copies = np.broadcast_to(verdicts["original"][:, None], verdicts["edits"].shape)
    return _flattened(table) | {
        "edit_accuracy_reconstruction": float(differs(verdicts["reconstruction"]).mean().mean()),
        "preservation_error": others_differ(verdicts["edits"]),
        "preservation_error_unedited": others_differ(copies),
    }


def appearance_scores(found: Arrays, labels: np.ndarray, names: Sequence[str]) -> dict[str, float]:
    """Means over the attributes to which each score applies, then the scores of each."""

    def realism(column: int) -> float:
        """Edits against the real faces that are in the state which they aim at."""
        rows = [np.flatnonzero(labels[:, column] == state)[:_MOST_COMPARED] for state in (0, 1)]
        pairs = (rows, rows[::-1])
        scores = [
            appearance.realism(
                found["texture"][real], found["edit_texture"][edited, column], (real, edited)
            )
            for real, edited in pairs
        ]
        return pd.Series(scores).mean()

    is_hair_colour = np.isin(list(map(key, names)), appearance.HAIR_COLOURS)
    table = pd.DataFrame(
        {
            "locality": found["change_inside"].sum(0) / (found["change"].sum(0) + 1e-9),
            "skin_shift": np.where(is_hair_colour, 255 * found["cheek_shift"].mean(0), np.nan),
            "realism": list(map(realism, range(len(names)))),
        },
        names,
        dtype=float,
    )
    return _flattened(table)


def _flattened(table: pd.DataFrame) -> dict[str, float]:
    """The mean of each column, and then each cell as `score/attribute`. NaN is left out."""
    cells = {f"{score}/{name}": value for (score, name), value in table.unstack().dropna().items()}
    return table.mean().dropna().to_dict() | cells


def _measure(model: FaceEditor, faces: Faces) -> Arrays:
    """What the scores are made from, with a row for each face."""
    config = model.config
    count = len(config.label_names)
    regions = tf.constant(appearance.regions(config.label_names, config.image_size))
    cheeks = appearance.cheeks(config.image_size)
    signature = [tf.TensorSpec((None, *config.shape)), tf.TensorSpec((None, count))]

    @tf.function(input_signature=signature, autograph=False)
    def judged(images: tf.Tensor, labels: tf.Tensor) -> Tensors:
        probabilities, features = model.probabilities(images), model.encode(images)
        source = tf.where(labels >= 0, labels, model.present(images, probabilities))

        def after_flip(attribute: tf.Tensor) -> Tensors:
            target = model.game.flipped(source, attribute[None])
            edited = model.decode(features, source, target).images
            logits, texture = model.judge.inspect(edited)
            change = tf.reduce_mean(tf.abs(edited - images), 3)
            return {
                "edits": logits > 0,
                "edit_texture": texture,
                "change": tf.reduce_sum(change, [1, 2]),
                "change_inside": tf.tensordot(change, regions[attribute], 2),
                "cheek_shift": tf.tensordot(change, cheeks, 2),
            }

        kinds = dict.fromkeys(
            ["edit_texture", "change", "change_inside", "cheek_shift"], tf.float32
        )
        each = tf.map_fn(
            after_flip, tf.range(count), fn_output_signature=kinds | {"edits": tf.bool}
        )
        redrawn = model.decode(features, source, source).images
        return {name: tf.experimental.numpy.swapaxes(rows, 0, 1) for name, rows in each.items()} | {
            "original": probabilities > 0.5,
            "texture": model.judge.inspect(images)[1],
            "reconstruction": model.judge(redrawn) > 0,
            "redrawn": redrawn,
        }

    pieces, size = [], max(_PIXELS_PER_BATCH // config.image_size**2, 1)
    batches = np.split(np.arange(len(faces)), range(size, len(faces), size))
    for rows in tqdm(batches, "Judging edits", leave=False, disable=None, delay=1):
        images, labels = faces.images.read(rows), faces.labels[rows].astype(np.float32)
        piece = {name: value.numpy() for name, value in judged(images, labels).items()}
        redrawn = piece.pop("redrawn")
        pieces.append(piece | {"psnr": psnr(images, redrawn), "ssim": ssim(images, redrawn)})
    return joined(pieces)
