"""The table that `predict` writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tf_caps.data import Split
from tf_caps.data.images.figures import Cut
from tf_caps.models.base import Tensors
from tf_caps.models.family import PredictRequest
from tf_caps.models.inference import NOT_WORTH_TRACING, Arrays, in_batches
from tf_caps.models.scae.pcae import PartAutoencoder

CLUSTER_OUTPUTS = ("cluster", "log_likelihood", "presence", "confidence", "novelty")


def read_inputs(model: PartAutoencoder[Any], request: PredictRequest) -> Split:
    conversion, count = model.conversion, sum(len(part.names) for part in request.parts)
    if isinstance(conversion, Cut) and count <= NOT_WORTH_TRACING:
        conversion = replace(conversion, traced=False)
    return request.images(conversion)


def answers(
    model: PartAutoencoder[Any], inputs: Split, invert: bool, names: Sequence[str]
) -> Iterator[tuple[Sequence[str], Arrays]]:
    """For each batch, its files and the outputs of these `names`, with the "image" as seen."""

    def infer(images: tf.Tensor) -> Tensors:
        # A figure is cut the same from a picture and from its negative.
        images = 1 - images if invert and not inputs.is_framed else images
        canvas = model.on_canvas(images)
        parts = model.part_encoder(canvas, training=False)
        outputs = model.describe(parts) | model.reconstruct(parts, canvas)
        outputs["embedding"] = parts["summary"]
        return {"image": images} | {name: outputs[name] for name in names}

    start = 0
    for outputs in in_batches(infer, inputs):
        count = len(outputs["image"])
        yield inputs.names[start : start + count], outputs
        start += count


def table(
    files: Sequence[str], outputs: Mapping[str, np.ndarray], names: Sequence[str]
) -> pd.DataFrame:
    """An output with a second axis becomes the columns NAME_0, NAME_1, ..."""
    columns: dict[str, Any] = {"file": files}
    for name in names:
        if outputs[name].ndim == 1 or name == "embedding":
            columns[name] = list(outputs[name])
        else:
            columns |= {f"{name}_{number}": each for number, each in enumerate(outputs[name].T)}
    return pd.DataFrame(columns)


def cluster_table(
    files: Sequence[str], outputs: Arrays, names: Sequence[str], embeds: bool
) -> pd.DataFrame:
    """`names` are those of the clusters."""
    named = outputs | {"name": np.array(names, object)[outputs["cluster"]]}
    return table(
        files, named, [*CLUSTER_OUTPUTS[:3], "name", *CLUSTER_OUTPUTS[3:], *["embedding"] * embeds]
    )
