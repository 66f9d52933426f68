"""A family that sorts with no training: a picture's cluster is its brightness, in steps of 30."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from PIL import Image
from support.toy import ToyConfig, ToyFamily, ToyModel

from tf_caps.models.family import Sorter


@dataclass(frozen=True, kw_only=True)
class ToySorterConfig(ToyConfig):
    num_clusters: int = 9


class ToySorterModel(ToyModel):
    config_type = ToySorterConfig


class ToySorter(ToyFamily, Sorter):
    presets: ClassVar = {"quick": ToySorterConfig(steps=1, milestones=())}
    model_type = ToySorterModel

    def build_model(self, config):
        return ToySorterModel(config)

    def predict(self, model, request):
        for files, images in request.image_batches(model.config.shape, batch_size=3):
            levels = 255 * images.mean((1, 2, 3))
            table = pd.DataFrame({"file": files, "cluster": np.rint(levels / 30).astype(int)})
            table["name"] = [model.cluster_names.get(each, "") for each in table["cluster"]]
            table["confidence"], table["novelty"] = 1.0, 0.0
            if request.embeds:
                table["embedding"] = list(np.stack([levels, -levels], 1))
            if request.overlay:
                for file, level in zip(files, levels, strict=True):
                    request.overlay(file, Image.new("L", (2, 2), round(level)))
            yield table

    def coco(self, model, request):
        return {"annotations": pd.concat(self.predict(model, request))["file"].tolist()}
