"""The settings of the photo sorter."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from tf_caps.backbones.frozen import Backbone
from tf_caps.models.clusters import ClusterCountConfig
from tf_caps.models.optimizers import OptimizerConfig
from tf_caps.models.settings import Count, Positive


@dataclass(frozen=True, kw_only=True)
class PhotoSorterConfig(ClusterCountConfig, OptimizerConfig):
    """docs/photo-sorter.md explains each key."""

    paths: ClassVar[tuple[str, ...]] = ("data", "pretrained")

    steps: int = 300
    batch_size: int = 256
    optimizer: Literal["rmsprop", "adam"] = "adam"
    learning_rate: Positive = 0.05
    schedule: Literal["constant", "cosine"] = "cosine"
    max_side: Count = 154

    backbone: Backbone = "dinov2-small"
    pretrained: str | None = None
    neighbors: Count = 10
    balance: Positive = 2.0
