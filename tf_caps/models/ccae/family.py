"""`--model=ccae`."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tf_caps.data.constellations import PointData, PointSets, load_points, read_points
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.ccae import evaluation
from tf_caps.models.ccae.config import PRESETS, ConstellationConfig
from tf_caps.models.ccae.curriculum import RandomSets
from tf_caps.models.ccae.inference import infer, set_specs
from tf_caps.models.ccae.model import ConstellationAutoencoder
from tf_caps.models.ccae.report import constellation_report
from tf_caps.models.family import AnyFamily, Curriculum, Family, Metrics, PredictRequest, Serving
from tf_caps.models.variants import with_presets

logger = logging.getLogger(__name__)


class CcaeFamily(Family[ConstellationConfig, PointData, ConstellationAutoencoder]):
    presets = PRESETS
    model_type = ConstellationAutoencoder
    report = staticmethod(constellation_report)

    def variant(self, preset: str, settings: Mapping[str, Any]) -> AnyFamily:
        if preset not in PRESETS:
            return self
        kind = self.model_type.config_type_of({"encoder": PRESETS[preset].encoder, **settings})
        own = {name: config for name, config in PRESETS.items() if isinstance(config, kind)}
        return with_presets(self, {"quick": PRESETS["cpu"]} | own)

    def load_data(self, config: ConstellationConfig, skip_unreadable: bool = False) -> PointData:
        return load_points(config.data)

    def resolve(self, config: ConstellationConfig, data: PointData) -> ConstellationConfig:
        width = data.test.points.shape[1]
        num_points = config.num_points or width
        config.require(num_points >= width, "num_points", f"at least the data's {width}")
        return replace(config, num_points=num_points, frame=config.frame or _frame_of(data))

    def curriculum(self, model: ConstellationAutoencoder, data: PointData) -> Curriculum:
        return RandomSets(model, data)

    def evaluate(self, model: ConstellationAutoencoder, data: PointData, split: str) -> Metrics:
        sets = data.split(split)
        model.require_same_units(sets.points, sets.presence, data.name)
        return evaluation.scores(infer(model, sets), sets)

    def predict(
        self, model: ConstellationAutoencoder, request: PredictRequest
    ) -> Iterator[pd.DataFrame]:
        if request.invert:
            raise UsageError("This model reads points, which cannot be inverted. Drop --invert.")
        files = list(_usable_files(model, request))
        if not files:
            raise UsageError("No input could be read. Give .npz files with an array of points.")
        width = max(sets.points.shape[1] for _, sets in files)
        for name, sets in files:
            found = infer(model, sets)
            count, missing = len(sets.points), width - sets.points.shape[1]
            capsule = np.pad(found["capsule"], [(0, 0), (0, missing)], constant_values=-1)
            names = [f"{name}[{row}]" for row in range(count)]
            columns = [
                pd.DataFrame({"file": names, "score": found["score"]}),
                pd.DataFrame(found["capsule_presence"]).add_prefix("presence_"),
                pd.DataFrame(capsule).add_prefix("capsule_"),
            ]
            yield pd.concat(columns, axis=1)

    def serving(self, model: ConstellationAutoencoder) -> Serving:
        if model.config.num_points is None:
            raise UsageError("An export needs num_points in the model's config, such as 11.")

        def predict(**sets: tf.Tensor) -> Tensors:
            return model(sets)

        return Serving(set_specs(model.config.num_points), predict, predict)


def _frame_of(data: PointData) -> tuple[float, float, float]:
    """The centre and half the side of the square that holds the training points."""
    if data.train is None:
        return 0.0, 0.0, 1.0
    points = data.train.points[data.train.presence > 0].astype(np.float64)
    x, y = (points.min(0) + points.max(0)) / 2
    return float(x), float(y), float(np.ptp(points, axis=0).max() / 2) or 1.0


def _usable_files(
    model: ConstellationAutoencoder, request: PredictRequest
) -> Iterator[tuple[str, PointSets]]:
    for name in request.inputs:
        try:
            sets = read_points(name)
            model.require_same_units(sets.points, sets.presence, name)
            yield name, sets
        except UsageError as error:
            if not request.skip_unreadable:
                raise
            logger.warning("Skipping a file. %s", error)
