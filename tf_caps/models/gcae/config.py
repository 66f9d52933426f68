"""The settings and the presets. docs/gcae.md explains each key."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from tf_caps.data.images.figures import Ground
from tf_caps.models.figures import FigureConfig
from tf_caps.models.optimizers import OptimizerConfig
from tf_caps.models.settings import Count, NonNegative, Positive, within

RefineSteps = Annotated[int, within(0, 1000)]


@dataclass(frozen=True, kw_only=True)
class GcaeConfig(FigureConfig, OptimizerConfig):
    steps: int = 2000
    batch_size: int = 64
    optimizer: Literal["rmsprop", "adam"] = "adam"
    learning_rate: Positive = 4e-3
    schedule: Literal["constant", "cosine"] = "cosine"
    ground: Ground = "auto"
    deslant: bool = True
    max_side: Count = 28

    num_clusters: Annotated[int, within(2, 1000)] = 10
    num_parts: Annotated[int, within(1, 100)] = 14
    code_size: Annotated[int, within(1, 100)] = 10
    refine_steps: RefineSteps = 15
    contrast_weight: NonNegative = 0.0
    neighbor_weight: NonNegative = 0.0


@dataclass(frozen=True)
class PredictSettings:
    """None stands for the run's own."""

    refine_steps: RefineSteps | None = None


_CPU = GcaeConfig(steps=7000)

PRESETS = {
    "quick": GcaeConfig(),
    "cpu": _CPU,
    "guided": replace(_CPU, steps=10_000, contrast_weight=8.0, neighbor_weight=1.5),
}
