"""`--model=ccae`."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import tensorflow as tf

from tf_caps.data.constellations import PointData, PointSets, load_points, read_points
from tf_caps.errors import UsageError
from tf_caps.models.base import Tensors
from tf_caps.models.ccae import evaluation
from tf_caps.models.ccae.config import CcaeConfig
from tf_caps.models.ccae.curriculum import RandomScenes
from tf_caps.models.ccae.inference import infer, scene_specs
from tf_caps.models.ccae.model import ConstellationAutoencoder
from tf_caps.models.ccae.presets import PRESETS
from tf_caps.models.ccae.report import constellation_report
from tf_caps.models.family import Curriculum, Family, Metrics, PredictRequest, Serving

logger = logging.getLogger(__name__)


class CcaeFamily(Family[CcaeConfig, PointData, ConstellationAutoencoder]):
    presets = PRESETS
    model_type = ConstellationAutoencoder
    report = staticmethod(constellation_report)

    def load_data(self, config: CcaeConfig, skip_unreadable: bool = False) -> PointData:
        return load_points(config.data)

    def resolve(self, config: CcaeConfig, data: PointData) -> CcaeConfig:
        width = data.test.points.shape[1]
        num_points = config.num_points or width
        config.require(num_points >= width, "num_points", f"at least the data's {width}")
        return replace(config, num_points=num_points, frame=config.frame or _frame_of(data))

    def curriculum(self, model: ConstellationAutoencoder, data: PointData) -> Curriculum:
        return RandomScenes(model, data)

    def evaluate(self, model: ConstellationAutoencoder, data: PointData, split: str) -> Metrics:
        scenes = data.split(split)
        _warn_if_out_of_frame(model, scenes, data.name)
        return evaluation.scores(infer(model, scenes), scenes)

    def predict(
        self, model: ConstellationAutoencoder, request: PredictRequest
    ) -> Iterator[pd.DataFrame]:
        if request.invert:
            raise UsageError("This model reads points, which cannot be inverted. Drop --invert.")
        files = list(_readable_files(request))
        if not files:
            raise UsageError("No input could be read. Give .npz files with an array of points.")
        width = max(scenes.points.shape[1] for _, scenes in files)
        for name, scenes in files:
            _warn_if_out_of_frame(model, scenes, name)
            found = infer(model, scenes)
            count, missing = len(scenes.points), width - scenes.points.shape[1]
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

        def predict(**scenes: tf.Tensor) -> Tensors:
            return model(scenes)

        return Serving(scene_specs(model.config.num_points), predict, predict)


def _frame_of(data: PointData) -> tuple[float, float, float]:
    """The centre and half the side of the square that holds the training points."""
    if data.train is None:
        return 0.0, 0.0, 1.0
    points = data.train.points[data.train.presence > 0].astype(np.float64)
    x, y = (points.min(0) + points.max(0)) / 2
    return float(x), float(y), float(np.ptp(points, axis=0).max() / 2) or 1.0


def _readable_files(request: PredictRequest) -> Iterator[tuple[str, PointSets]]:
    for name in request.inputs:
        try:
            yield name, read_points(name)
        except UsageError as error:
            if not request.skip_unreadable:
                raise
            logger.warning("Skipping a file. %s", error)


def _warn_if_out_of_frame(model: ConstellationAutoencoder, scenes: PointSets, name: str) -> None:
    offsets = np.abs(scenes.points[scenes.presence > 0] - model.center)
    if offsets.max(initial=0) > 2 * model.radius:
        logger.warning(
            "%s has points far outside the training data, which lay within %g of (%g, %g). "
            "Convert them to those units.",
            name,
            model.radius,
            *model.center,
        )
