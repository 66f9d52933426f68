"""Trains and scores the rows of a table."""

import functools
import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tables.conditions import imbalanced, unseen_views
from tables.timed import Scores, markdown, start_training
from tf_caps.data import ImageData
from tf_caps.evaluation.clustering import Labelled, lin_match
from tf_caps.models import get_family
from tf_caps.models.base import Tensors
from tf_caps.models.inference import collect, sample
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.evaluation import placed
from tf_caps.models.scae.model import StackedCapsuleAutoencoder
from tf_caps.training.files import write_atomically

_DATA_KEYS = ("data", "ground", "deslant", "image_shape", "max_side")


@dataclass(frozen=True)
class Row:
    """One training, scored on the test split. `data` may be a flag of reproduce.py."""

    name: str
    preset: str
    data: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    imbalance: float = 1.0


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Row]


def measure_table(
    table: Table, sources: Mapping[str, str], folder: Path, steps: int | None = None
) -> str:
    """The table as Markdown. A row whose config is already scored in `folder` is read back."""
    lines = []
    for row in table.rows:
        config = replace(get_family("scae").presets[row.preset], **row.settings)
        config = replace(config, data=sources.get(row.data, row.data), steps=steps or config.steps)
        request = config, float(row.imbalance)
        digest = hashlib.sha256(repr(request).encode()).hexdigest()
        path = folder / f"{digest[:16]}.json"
        if not path.exists():
            write_atomically(path, json.dumps(_train_and_score(*request)))
        scores = json.loads(path.read_text())
        lines.append([row.name, *(_cell(scores.get(column, "")) for column in table.columns)])
    return markdown(["run", *table.columns], lines)


def _train_and_score(config: Any, imbalance: float) -> Scores:
    """What train.py does with the same config, less the checkpoints and the report."""
    family = get_family("scae")
    data = _data(*(getattr(config, key) for key in _DATA_KEYS))
    if imbalance != 1:
        data = imbalanced(data, imbalance)
    model, training = start_training(family, family.resolve(config, data), data)
    start = time.process_time()
    for _ in training:
        pass
    scores: Scores = {"steps": config.steps, "cpu_seconds": round(time.process_time() - start)}
    family.finish(model, data)
    scores |= family.evaluate(model, data, "test")
    scores["error_ratio"] = scores["reconstruction_mse"] / scores["mean_image_mse"]
    if config.information_weight and (model.config.framing or config.canvas_margin):
        scores["lin_match_unseen_views"] = _unseen_view_score(model, data)
    return scores


@functools.lru_cache(1)
def _data(*values: Any) -> ImageData:
    """Rows mostly share their data, and cutting out its figures takes long."""
    return get_family("scae").load_data(ScaeConfig(**dict(zip(_DATA_KEYS, values, strict=True))))


def _unseen_view_score(model: StackedCapsuleAutoencoder, data: ImageData) -> float:
    def presence(canvas: tf.Tensor) -> Tensors:
        return {"presence": model.describe(model.part_encoder(canvas))["presence"]}

    train = sample(data.train, 5000)
    views = unseen_views(data.test, model.config.canvas_margin or 12)
    known, found = (
        Labelled(collect(encode, images)["presence"], np.asarray(images.labels))
        for encode, images in ((placed(model, presence), train), (model.encode, views))
    )
    return lin_match(model.cluster_centers.numpy(), known, found)


def _cell(value: Any) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)
